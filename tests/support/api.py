from django.test import Client

from quaero import tokens


class Api(Client):
    """A client with a token, which sends `data` as JSON."""

    def __init__(self, name="test", *, viewer=False, definitions=()):
        self.token = tokens.create(name, viewer=viewer, definitions=definitions)
        super().__init__(headers={"Authorization": f"Bearer {self.token}"})

    def post(self, path, data="", content_type="application/json", **options):
        return super().post(path, data, content_type, **options)

    def put(self, path, data="", content_type="application/json", **options):
        return super().put(path, data, content_type, **options)
