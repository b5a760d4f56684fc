class Refused(Exception):
    """A request that cannot be met, with a sentence for the user that names the cause."""


class NotFound(Refused):
    pass


class Conflict(Refused):
    """The request is sound, but the present state rules it out."""


class Forbidden(Refused):
    pass
