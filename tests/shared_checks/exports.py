"""Validates the OSCAL and CycloneDX exports against the published schemas, with no network.

usage: python -m tests.shared_checks.exports FOLDER, where FOLDER holds schemas/
"""

import io
import json
import os
import sys
import tempfile
from pathlib import Path

import django
import regex
from jsonschema import Draft7Validator, ValidationError, validators
from referencing import Registry, Resource

SCHEMAS = {"oscal.json": "oscal_assessment-results_schema.json", "cyclonedx.json": "bom-1.6.schema.json"}
AWKWARD = ["two\nlines\r\n", " \u00a0padded\u2028out\t", "日本語 🙂 \u202e", '"<b>*{{ x }}*`\\', "=1+1", "9" * 90, "@/"]


def _pattern(validator, pattern, instance, schema):
    """OSCAL's patterns use Unicode properties, which `re` lacks. In a schema, `$` allows no newline after it."""
    if isinstance(instance, str) and not regex.search(regex.sub(r"\$$", r"\\Z", pattern), instance):
        yield ValidationError(f"{instance!r} does not match {pattern}")


def load_validators(folder):
    def load(name):
        return json.loads((folder / name).read_text(encoding="utf-8"))

    # A registry that is given no way to retrieve fails on any other reference.
    referred = [Resource.from_contents(load(name)) for name in ("spdx.schema.json", "jsf-0.82.schema.json")]
    registry, strict = referred @ Registry(), validators.extend(Draft7Validator, {"pattern": _pattern})
    # With `$schema` left in, a reference to the root would switch back to the stock validator.
    schemas = {file: {k: v for k, v in load(name).items() if k != "$schema"} for file, name in SCHEMAS.items()}
    return {file: strict(one, registry=registry, format_checker=strict.FORMAT_CHECKER) for file, one in schemas.items()}


def add_awkward_names(reviewer):
    from audits.actions.deployments import register_deployment
    from audits.actions.evidence import record_evidence
    from audits.core.boundary import Boundary
    from audits.pipeline.actors import COMMAND_LINE
    from governance.accounts.actions.teams import add_team
    from tests.support.organization import SANDBOX_AND_DENYLIST, claude_files

    team = add_team(slug="9-awkward", name=AWKWARD[3], by=COMMAND_LINE)
    for number, word in enumerate(AWKWARD):
        answers = Boundary(
            agent={"name": "claude-code", "version": word, "model": word},
            tool_servers=[
                {"name": f"{kind}{word}", "package": f"{kind}:{word}", "version": word * 12, "pinned": False}
                for kind in ("npm", "pypi", "oci", "go")
            ],
            extensions={"installed": [{"kind": "skill", "name": word, "source": word}]},
        )
        details = {"name": word, "environment": word}
        files = claude_files(SANDBOX_AND_DENYLIST | {word: True})
        deployment = register_deployment(
            team=team, slug=f"{number}_", files=files, answers=answers, details=details, by=reviewer
        ).deployment
    pair = {"subject_type": "composition", "subject": "denylist+os-sandbox"}
    record_evidence(
        deployment=deployment, **pair, result="passed", method="probe", link="https://ci.example.com/1", by=reviewer
    )
    return team


def documents():
    """Yields each case's name, file and content."""
    from django.core.management import call_command

    from audits.demo import prepare_demo
    from audits.exports.downloads import export_file
    from audits.queries.deployments import Selection
    from governance.accounts.models import Role, User

    def exported(case, **filters):
        for file in SCHEMAS:
            yield case, file, json.loads(export_file(file, User(role=Role.AUDITOR), Selection(**filters)).getvalue())

    call_command("migrate", stdout=io.StringIO())
    yield from exported("empty")
    prepare_demo()
    yield from exported("demo")
    yield from exported("awkward names", team=add_awkward_names(User.objects.get(username="demo-security")).slug)


def main(shared):
    checkers, failed = load_validators(shared / "schemas"), False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(EXECMAP_DATA_DIR=scratch, EXECMAP_DEMO="1", DATABASE_URL="", REDIS_URL="", EMAIL_URL="")
        os.environ["DJANGO_SETTINGS_MODULE"] = "governance.settings"
        django.setup()
        for case, file, document in documents():
            found = [f"{error.json_path}: {error.message[:200]}" for error in checkers[file].iter_errors(document)]
            listed = document.get("dependencies") or [
                one for one in document.get("assessment-results", {}).get("results", ()) if "findings" in one
            ]
            if bool(listed) == (case == "empty"):
                found.append("It lists the wrong number of deployments.")
            print(*found[:20], f"{file}, {case}: {len(listed)} deployments, {len(found)} problems", sep="\n")
            failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else __doc__)
