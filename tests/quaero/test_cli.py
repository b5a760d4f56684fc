from tests.support.installs import Install


def test_a_query_that_looks_like_an_option_makes_no_database(tmp_path):
    refused = Install(tmp_path).run("search", "--", "--check", status=2)

    assert ("No database" in refused.stderr, list(tmp_path.iterdir())) == (True, [])
