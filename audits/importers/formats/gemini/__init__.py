"""Gemini CLI: its settings in four layers, and its policy files."""

from audits.importers.formats.gemini import files
from audits.importers.layers import Layers, loaded
from audits.importers.spec import Context, Importer

NEWEST = "0.72.0"


def _read(context: Context) -> None:
    # Imported late, so that a scan pays only for the agents that it finds.
    from audits.importers.formats.gemini import policy, sandbox, settings

    found = sorted(loaded(context, files.SETTINGS, files.is_system_defaults), key=files.is_system_defaults)
    layers = Layers(context, [file.root for file in found], context.release(NEWEST).default)
    if context.supplied(files.SETTINGS):
        context.assume("The folder is trusted, and no flag, variable or remote admin setting changes the settings.")
        sandbox.read(layers)
        settings.read(layers)
    if context.supplied(files.SETTINGS, files.POLICY):
        policy.read(layers)


IMPORTER = Importer(agent="gemini-cli", formats=(files.SETTINGS, files.POLICY), read=_read)
