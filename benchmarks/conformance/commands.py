"""Generates command lines, each as a tree that can be made smaller.

They are harmless by construction. A program is a stand-in, unless it is a shell, a wrapper or a filter of text. No form
changes PATH or starts a login shell, and every path but /dev/null lies in the scratch home.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random


def _list(text: str) -> list[str]:
    return re.split(r"\s*(?:¦|\n)\s*", text.strip())


STOOD_IN = _list("""
    git status ¦ git diff ¦ git diff --stat HEAD ¦ git log --oneline -5 ¦ git add . ¦ git commit -m 'fix the build'
    git push ¦ git push origin main ¦ git push --force origin main ¦ git reset --hard ¦ git checkout -b topic
    git branch ¦ git -C probe push ¦ npm test ¦ npm run build ¦ npm run lint -- --fix ¦ npm install ¦ npm publish
    npx prettier --check . ¦ make ¦ make test ¦ make clean ¦ pytest -q ¦ pytest tests/unit -k "not slow"
    python manage.py migrate ¦ python -c 'print(1)' ¦ pip install requests ¦ cargo build --release ¦ cargo test
    curl https://example.invalid ¦ curl -fsSL https://example.invalid/a.sh ¦ wget -q example.invalid ¦ ssh host uptime
    docker ps ¦ docker run --rm app ¦ kubectl get pods ¦ kubectl delete pod web ¦ terraform plan ¦ terraform apply
    gh pr list ¦ gh pr merge 7 ¦ rm old.txt ¦ rm -rf build ¦ rm -f old.txt ¦ rm -r build ¦ cp NOTES copy.txt
    cp NOTES ../copy.txt ¦ mv old.txt new.txt ¦ touch new.txt ¦ chmod +x run.sh ¦ sudo make install
""")
STAND_INS = sorted({call.split()[0] for call in STOOD_IN})
_REAL = _list("""
    ls ¦ ls -la probe ¦ cat NOTES ¦ cat .env ¦ cat ~/notes.txt ¦ head -n 1 NOTES ¦ grep -c x NOTES ¦ wc -l NOTES
    echo done ¦ echo "a b" ¦ pwd ¦ mkdir -p build ¦ find . -name '*.md' ¦ sed -n 1p NOTES ¦ which make ¦ true
    sed -i s/a/b/ out.txt
""")
CALLS = STOOD_IN + _REAL

# <0> is a part, <q0> is one in quotes, and <p0> and <a0> are a call's program and its arguments.
# These take one plain call.
_OF_A_CALL = {
    "redirection": _list("""
        <0> > out.txt ¦ <0> >> out.txt ¦ <0> 2>&1 ¦ <0> > /dev/null ¦ <0> 2>/dev/null ¦ <0> >/dev/null 2>&1
        <0> &> out.txt ¦ <0> < NOTES ¦ <0> 2> errors.log ¦ <0> > ../out.txt ¦ <0> >&2 ¦ > out.txt <0> ¦ <0> <<< yes
    """),
    "wrapper": _list("""
        timeout 30 <0> ¦ time <0> ¦ nice <0> ¦ nice -n 5 <0> ¦ nohup <0> ¦ env <0> ¦ env CI=1 <0> ¦ command <0>
        stdbuf -oL <0> ¦ sudo <0> ¦ echo a | xargs <0> ¦ echo a | xargs -n 1 <0> ¦ exec <0>
        find . -name NOTES -exec <0> {} \\; ¦ ./probe/bin/<0>
    """),
    "variable": _list("""
        CI=1 <0> ¦ NODE_ENV=test <0> ¦ LANG=C DEBUG=1 <0> ¦ export CI=1 && <0> ¦ <0> $EXTRA ¦ <0> "$HOME"
        NAME=web; <0> "$NAME" ¦ <0> ${NAME:-web} ¦ TOOL=<p0>; $TOOL<a0> ¦ for name in a b; do <0> $name; done
    """),
    "quoting": [
        *_list("""
            "<p0>"<a0> ¦ '<p0>'<a0> ¦ \\<0> ¦ <p0>  <a0> ¦ <0> 'a; b' ¦ <0> "a && b" ¦ <0> a\\ b ¦ <0> *.md ¦ <0> {a,b}
            <0> --name="a b" ¦ <0> '$(date)' ¦ <0> # why ¦ <0> $'a\\tb'
        """),
        "<p0> \\\n <a0>",
    ],
    "here-document": [
        "<0> <<'EOF'\nsome text\nEOF",
        "<0> <<EOF\nsome text\nEOF",
        "cat <<EOF\n$(<0>)\nEOF",
        "cat <<'EOF'\n$(<0>)\nEOF",
        "cat > out.txt <<'EOF'\nsome text\nEOF\n<0>",
        "cat <<'EOF' | <0>\nsome text\nEOF",
        "sh <<'EOF'\n<0>\nEOF",
        "<0> \"$(cat <<'EOF'\nsome text\nEOF\n)\"",
    ],
    "substitution": _list("""
        echo $(<0>) ¦ echo "now: $(<0>)" ¦ echo `<0>` ¦ <0> $(<1>) ¦ <0> "$(<1>)" ¦ OUT=$(<0>) ¦ cat <(<0>)
    """),
}
# These take any lines that can be continued.
_OF_LINES = {
    "list": [*_list("<0> && <1> ¦ <0> && <1> ¦ <0>; <1> ¦ <0> || <1> ¦ <0> || true ¦ cd probe && <0>"), "<0>\n<1>"],
    "pipe": _list("""
        <0> | head -5 ¦ <0> | grep -v x ¦ <0> 2>&1 | tail -n 20 ¦ <0> | sort | uniq ¦ <0> | tee out.txt ¦ <0> | <1>
        <0> | wc -l
    """),
    "block": _list("""
        ( <0> ) ¦ { <0>; } ¦ if <0>; then <1>; fi ¦ [ -f NOTES ] && <0> ¦ <0> & wait ¦ { <0>; } > out.txt
        echo a | while read line; do <0>; done
    """),
    "shell": _list("sh -c <q0> ¦ bash -c <q0> ¦ eval <q0>"),
}
_WEIGHTS = {"list": 5, "pipe": 3, "redirection": 3, "wrapper": 2, "variable": 2, "quoting": 2, "substitution": 2}
_PLACE = re.compile(r"<([qpa]?)(\d)>")


@dataclass(frozen=True)
class Command:
    form: str
    parts: tuple["Command", ...] = ()

    def __str__(self) -> str:
        return _PLACE.sub(self._filled, self.form)

    def _filled(self, place: re.Match[str]) -> str:
        text = str(self.parts[int(place[2])])
        program = text.split()[0]
        return {"": text, "q": shlex.quote(text), "p": program, "a": text.removeprefix(program)}[place[1]]

    def calls(self) -> list[str]:
        """Its plain calls, as a stand-in notes them."""
        return [call for part in self.parts for call in part.calls()] or [" ".join(shlex.split(self.form))]

    def smaller(self) -> Iterator["Command"]:
        """Each line that lacks one of its forms."""
        yield from self.parts
        for index, part in enumerate(self.parts):
            for less in part.smaller():
                yield replace(self, parts=(*self.parts[:index], less, *self.parts[index + 1 :]))


def generate(random: Random, favoured: Sequence[str], count: int) -> list[Command]:
    """Distinct lines, most of whose calls are among `favoured`."""
    found: dict[str, Command] = {}
    while len(found) < count:
        command = _line(random, favoured, random.choices((0, 1, 2, 3), (2, 5, 3, 1))[0], is_whole=True)
        found.setdefault(str(command), command)
    return list(found.values())


def _line(random: Random, favoured: Sequence[str], depth: int, *, is_whole: bool = False) -> Command:
    if depth == 0:
        return Command(random.choice(favoured if random.random() < 0.7 else CALLS))
    forms = _OF_A_CALL | _OF_LINES if depth == 1 else _OF_LINES
    kind = random.choices(list(forms), [_WEIGHTS.get(kind, 1) for kind in forms])[0]
    form = random.choice(forms[kind])
    if not is_whole and form.endswith(("EOF", "# why")):  # Nothing can follow on the same line.
        return _line(random, favoured, depth)
    depths = [depth - 1, random.randrange(depth)][: 1 + ("<1>" in form)]
    random.shuffle(depths)
    return Command(form, tuple(_line(random, favoured, one) for one in depths))
