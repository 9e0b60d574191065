from django.apps import AppConfig
from django.db.backends.signals import connection_created

from governance.timestamps import read_timestamps_quickly


class AuditsConfig(AppConfig):
    name = "audits"

    def ready(self) -> None:
        connection_created.connect(read_timestamps_quickly)
