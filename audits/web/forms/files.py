"""Configuration files in a form. They travel with the page, redacted, so that nothing is stored before Save."""

from dataclasses import dataclass, field, replace

from django.http import HttpRequest

from audits.core.assessment.wording import listing
from audits.core.parsing.limits import MAX_FILE_BYTES, MAX_FILES, MAX_UPLOAD_BYTES, check_upload_size
from audits.core.parsing.paths import clean_path, layer_of, pattern_for
from audits.core.redaction import redact
from audits.reading import InputError, Reading, SourceFile, decode_upload, for_folder, for_job, read_files
from audits.reading.jobs import USUAL_PATHS, mention, survey_of
from audits.reading.jobs.files import placed, separate
from audits.reading.places import folder_of, is_project_file, nearest_first, scripts_of
from audits.reading.registry import formats
from audits.reading.selection import SKIPPED_FOLDERS, SKIPPED_PATHS, outline
from audits.web.form_fields import form_data

_PASTED = "pasted"


@dataclass
class _Upload:
    """The new files in one request."""

    files: list[SourceFile] = field(default_factory=list)
    # The paths that came in a folder or a zip, also of the files that could not be used.
    in_folders: set[str] = field(default_factory=set)
    # How the paths of each whole folder start: with nothing for a repository, or with such as `.claude/`.
    prefixes: set[str] = field(default_factory=set)


@dataclass
class PostedFiles:
    files: list[SourceFile] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # Whether this request brought a file that the user has not yet seen read.
    has_new: bool = False
    # The folder that the user chose, if any.
    folder: str = ""
    # The CI job that the user chose, if any.
    job: str = ""
    # Those among the files that run an agent. Reading fills it in.
    jobs: list[str] = field(default_factory=list)
    # What a zip or folder held that no agent loads. It is listed once, and does not travel with the page.
    passed_over: list[SourceFile] = field(default_factory=list)
    # The paths of the files that were chosen or pasted singly on this page, and so belong to no dropped folder.
    added_singly: set[str] = field(default_factory=set)

    @property
    def chosen(self) -> list[SourceFile]:
        return for_job(for_folder(self.files, self.folder), self.job)

    def folders(self) -> list[str]:
        """The folders that the user can choose from, including any that look like samples."""
        return nearest_first({folder_of(file.path) for file in self.files if is_project_file(file.path)})

    def add(self, file: SourceFile, *, singly: bool) -> None:
        """A path that cannot be used is replaced, so that the text stays on the page."""
        try:
            wanted = clean_path(placed(file).path)
        except InputError as error:
            self.errors.append(str(error))
            wanted = "unnamed"
        taken = {one.path for one in self.files}
        path = next(
            path for path in (wanted, *(f"{n}/{wanted}" for n in range(2, len(taken) + 2))) if path not in taken
        )
        if path != wanted:
            self.errors.append(f"Two files are both {wanted}. Give each its own path, such as ~/.claude/settings.json.")
        self.files.append(SourceFile(path, file.text))
        if singly:
            self.added_singly.add(path)

    def read(self) -> Reading:
        """Past a limit it keeps as many files as fit, in the order in which they came, and says so."""
        try:
            return self._read()
        except InputError as error:
            self.errors.append(str(error))
            named = [file for file in self.files if file.path == error.file]
            self.files.remove(named[-1] if named else self.files[-1])
            return self.read()

    def _read(self) -> Reading:
        whole = read_files(for_job(self.chosen, ""))
        self.jobs = list(whole.agents_by_job)
        if self.job not in self.jobs:
            self.job = "" if set(whole.boundaries) - {"other"} else next(iter(self.jobs), "")
        if not self.job:
            return whole
        # The page carries what each of the jobs needs, so that another can still be chosen.
        texts, reading = {one.source.path: one.source.text for one in whole.files}, read_files(self.chosen)
        files = [replace(one, source=replace(one.source, text=texts[one.source.path])) for one in reading.files]
        return replace(reading, files=files)


def posted_files(request: HttpRequest, *, editing: bool) -> PostedFiles:
    """The files already on the page, then the new ones. Each file that is dropped gets a notice or an error."""
    data, posted = form_data(request), PostedFiles()
    removed, singly = set(data.getlist("remove_file")), set(data.getlist("added_singly"))
    for index, (path, text) in enumerate(zip(data.getlist("file_path"), data.getlist("file_text"), strict=False)):
        if str(index) not in removed:
            posted.add(SourceFile(path, text.replace("\r\n", "\n")), singly=str(index) in singly)
    upload = _without_idle_workflows(_uploaded(request, posted), posted)
    if data.get("paste_text", "").strip():
        path = data.get("paste_path", "").strip() or _PASTED
        upload.files.append(SourceFile(path, data.get("paste_text", "").replace("\r\n", "\n")))
    elif data.get("paste_path", "").strip():
        posted.notices.append("A path was given with no text, so nothing was pasted.")
    posted.has_new = bool(upload.files)
    _remove_deleted(posted, upload)
    _take_new(posted, upload, editing=editing)
    if "read" in data and not (posted.has_new or posted.errors or posted.notices):
        if posted.files:
            posted.notices.append("Read again. Nothing is stored before you save.")
        elif removed:
            posted.notices.append("The files were removed from this page.")
        else:
            posted.errors.append("There is no file to read. Drop, choose or paste one, or use the form.")
    folder = data.get("choose_folder") or data.get("folder", "")
    posted.folder = folder if folder in posted.folders() else ""
    posted.job = "" if "choose_folder" in data else data.get("choose_job") or data.get("job", "")
    return posted


def _without_idle_workflows(upload: _Upload, posted: PostedFiles) -> _Upload:
    """Of a folder's CI files, only those stay that a job with an agent uses, or that need a note."""
    try:
        _, of_jobs, found = separate([file for file in upload.files if file.path in upload.in_folders])
    except InputError:
        return upload
    idle = {file.path for file in of_jobs} - {*found.paths, *found.errors, *found.notes}
    posted.passed_over += [
        SourceFile(redact(path), "", passed_over="No job with an agent uses it.") for path in sorted(idle)
    ]
    return replace(
        upload, files=[file for file in upload.files if file.path not in idle], in_folders=upload.in_folders - idle
    )


def _remove_deleted(posted: PostedFiles, upload: _Upload) -> None:
    """When a folder is dropped again, removes the project files that it no longer holds."""
    deleted = [
        file.path
        for file in posted.files
        if file.path.startswith(tuple(upload.prefixes))
        and file.path not in upload.in_folders
        and file.path not in posted.added_singly
        and layer_of(file.path) == "project"
    ]
    if deleted:
        posted.files = [file for file in posted.files if file.path not in deleted]
        posted.notices.append(f"The folder no longer has {redact(', '.join(deleted))}: removed from the files below.")


def _take_new(posted: PostedFiles, upload: _Upload, *, editing: bool) -> None:
    earlier, replaced = {file.path: file for file in posted.files}, []
    for file in upload.files:
        in_folder = file.path in upload.in_folders
        if in_folder or "/" in file.path:
            old = earlier.get(file.path)
        else:
            # Before the first save, a file that was given a home folder's path is making room for the project's.
            old = _namesake(file, [one for one in earlier.values() if editing or _is_project_or_broken(one)])
        if old:
            del earlier[old.path]
            posted.files[posted.files.index(old)] = SourceFile(old.path, file.text)
            posted.added_singly -= {old.path} if in_folder else set()
            replaced.append(redact(old.path))
        elif file not in posted.files:
            posted.add(file, singly=not in_folder)
    if replaced:
        posted.notices.append(f"What you added replaces {listing(replaced)}.")


def _namesake(file: SourceFile, earlier: list[SourceFile]) -> SourceFile | None:
    """The earlier file that `file` replaces. A browser sends only a name, which another agent's file may share."""
    same = [one for one in earlier if one.path.rpartition("/")[2] == file.path != _PASTED and _may_be_alike(one, file)]
    same = [one for one in same if _is_broken(one)] or [one for one in same if one.path == file.path] or same
    return same[0] if len(same) == 1 else None


def _may_be_alike(one: SourceFile, other: SourceFile) -> bool:
    return len({outline(one).format, outline(other).format} - {""}) < 2


def _is_project_or_broken(file: SourceFile) -> bool:
    return layer_of(file.path) == "project" or _is_broken(file)


def _is_broken(file: SourceFile) -> bool:
    try:
        return any(report.error for report in read_files([file]).files)
    except InputError:
        return True


def _uploaded(request: HttpRequest, posted: PostedFiles) -> _Upload:
    """Decodes the request's uploads. Returns no files if together they pass a limit, as many small zips can."""
    uploads = request.FILES.getlist("upload")
    # The page's script sends a dropped folder's paths beside its files.
    paths, prefixes = request.POST.getlist("upload_path"), request.POST.getlist("upload_folder")
    if len(paths) != len(uploads):
        paths, prefixes = [upload.name or "" for upload in uploads], []
    new = _Upload(in_folders=set(paths if prefixes else ()), prefixes=set(prefixes))
    for path, upload in zip(paths, uploads, strict=True):
        try:
            found = decode_upload(path, upload.read())
        except InputError as error:
            posted.errors.append(str(error))
            continue
        counting = [file for file in found if not file.passed_over]
        new.files += counting
        posted.passed_over += [
            SourceFile(redact(file.path), "", passed_over=file.passed_over) for file in found if file.passed_over
        ]
        if path.lower().endswith(".zip") and any(is_project_file(file.path) for file in counting):
            inner = f".{path.rpartition('/')[2][:-4].lstrip('.')}/"
            new.prefixes.add(inner if all(file.path.startswith(inner) for file in counting) else "")
            new.in_folders.update(file.path for file in counting)
        try:
            check_upload_size(len(new.files), sum(len(file.text) for file in new.files))
        except InputError as error:
            posted.errors.append(str(error))
            return _Upload()
    return new


def named_in_upload(request: HttpRequest) -> list[str]:
    """The paths that a dropped folder's files name, for the page's script to send too. They may hold `*`."""
    files = [outline(source) for source in _uploaded(request, PostedFiles()).files]
    companions = (name for file in files if file.format for name in formats()[file.format].companions(file))
    of_jobs = survey_of([file.source for file in files]).absent
    return sorted({*companions, *of_jobs, *(path for file in files for path in scripts_of(file))})


def folder_rules() -> dict[str, object]:
    """Tells the page's script which files of a dropped folder to send.

    They are a scan's, but for those that only their keys would give away: to find them, unrelated files would have
    to leave the browser.
    """
    paths = tuple(path for found in formats().values() if not found.only_when_named for path in found.paths)
    return {
        "wanted": pattern_for((*paths, *USUAL_PATHS)).pattern,
        # A workflow is sent only if it names an agent, or uses something of the repository's own.
        "wanted_in_a_workflow": rf"{mention().pattern}|\./",
        "skipped_folders": sorted(SKIPPED_FOLDERS),
        "skipped_paths": SKIPPED_PATHS.pattern,
        "most_files": MAX_FILES,
        "most_bytes": MAX_UPLOAD_BYTES,
        "most_file_bytes": MAX_FILE_BYTES,
    }
