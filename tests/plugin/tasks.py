import os
import signal
from pathlib import Path

from django.db import connection, transaction

from jobs import db


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


@transaction.atomic
def freeze_with_lock(path):
    db.take_turn("lock")
    Path(path).write_text(str(os.getpid()))
    os.killpg(0, signal.SIGSTOP)


def query(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
