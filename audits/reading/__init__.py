"""Reads agents' configuration files as the agents do, and gives a boundary for each agent.

Files pass through `sources` (bytes to text), `selection` (which to open), `loading` (redact and parse) and `reading`
(run the importers). `places` decides which folder a file belongs to, and `keeping` which values are kept.
"""

from audits.core.parsing.limits import MAX_FILE_BYTES, MAX_FILES, MAX_UPLOAD_BYTES
from audits.core.parsing.types import TOP, FileReport, InputError, Reading, SourceFile
from audits.reading.reading import errors_of, files_of, for_folder, for_job, read_files, read_folders
from audits.reading.registry import formats, is_candidate
from audits.reading.sources import decode_upload, read_folder

# Usual path -> label.
KNOWN_PATHS: dict[str, str] = {path: label for found in formats().values() for path, label in found.usual_paths.items()}

__all__ = [
    "KNOWN_PATHS",
    "MAX_FILES",
    "MAX_FILE_BYTES",
    "MAX_UPLOAD_BYTES",
    "TOP",
    "FileReport",
    "InputError",
    "Reading",
    "SourceFile",
    "decode_upload",
    "errors_of",
    "files_of",
    "for_folder",
    "for_job",
    "is_candidate",
    "read_files",
    "read_folder",
    "read_folders",
]
