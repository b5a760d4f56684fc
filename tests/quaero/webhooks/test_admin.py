from django.contrib.auth.models import Permission, User

from quaero.models import Notice, Webhook
from quaero.webhooks import store

LIST = "/admin/quaero/webhook/"
PAGE = f"{LIST}ops/change/"


def test_a_superuser_adds_tests_and_deletes_a_webhook(engine, admin_client, receiver):
    form = {"name": "ops", "url": receiver.url, "events": ["job.failed"]}
    refused = admin_client.post(f"{LIST}add/", form | {"url": "ftp://hooks.test/"})
    assert "not an http or https URL" in refused.text

    added = admin_client.post(f"{LIST}add/", form, follow=True)
    secret = store.get("ops").secret
    assert secret in added.text
    assert secret not in admin_client.get(PAGE).text + admin_client.get(LIST).text

    admin_client.post(PAGE, form | {"_button": "test"})
    engine.drain()
    assert receiver.told("webhook.test") == [{"webhook": "ops"}]
    assert "Delivered" in admin_client.get("/admin/quaero/notice/?webhook__name__exact=ops").text
    assert (
        "webhook.test"
        in admin_client.get(f"/admin/quaero/notice/{Notice.objects.get().pk}/change/").text
    )

    rotated = admin_client.post(PAGE, form | {"_button": "rotate"}, follow=True)
    assert store.get("ops").secret in rotated.text and secret not in rotated.text

    admin_client.post(f"{LIST}ops/delete/", {"post": "yes"})
    assert not Webhook.objects.exists()


def test_other_staff_may_switch_a_webhook_but_their_edit_ends_its_trust(db, client, receiver):
    form = {"url": store.create("ops", receiver.url, ["job.failed"], trusted=True).url}
    user = User.objects.create(username="staff", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__endswith="_webhook"))
    client.force_login(user)

    client.post(PAGE, form | {"events": ["job.failed"], "_button": "disable"})
    assert (store.get("ops").enabled, store.get("ops").trusted) == (False, True)

    client.post(PAGE, form | {"events": ["job.completed"]})
    assert (store.get("ops").events, store.get("ops").trusted) == (["job.completed"], False)


def test_the_list_cannot_be_filtered_by_a_signing_secret(admin_client, receiver):
    store.create("ops", receiver.url, trusted=True)
    for query in ("?secret__startswith=whsec_", "?old_secret__gt=a"):
        assert admin_client.get(LIST + query).status_code == 400
    assert admin_client.get("/admin/quaero/notice/?webhook__secret__gt=a").status_code == 400
