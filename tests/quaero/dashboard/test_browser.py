from tests.support.browser import assert_accessible


def test_signing_out(tab):
    assert_accessible(tab)
    tab.get_by_role("button", name="Sign out").click()
    tab.goto("/")
    assert "/signin" in tab.url
    assert_accessible(tab)
