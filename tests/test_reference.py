import doctest
import re
from pathlib import Path

import exactnets as en
from exactnets.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_reference_lists_every_name_and_command():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in en.__all__ if f"`{name}`" not in page or getattr(en, name) is None] == []
    assert [
        command for command in COMMANDS if f"`exactnets {command.__name__.split('.')[-1]}" not in page
    ] == []


def test_links_lead_somewhere_and_the_readme_leads_everywhere():
    links = {
        page: re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")) for page in PAGES
    }
    for page in PAGES:
        for link, anchor in links[page]:
            target = page.parent / link if link else page
            assert target.exists(), (page.name, link)
            assert not anchor or anchor in anchors(target), (page.name, link, anchor)
    assert {ROOT / link for link, _ in links[PAGES[0]]} >= set(PAGES[1:])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_shows_what_check_and_lean_print(tmp_path, capsys):
    page, names = PAGES[0].read_text(encoding="utf-8"), {}
    for example in doctest.DocTestParser().get_examples(page):
        exec(example.source, names)
    names["lemma"].certificate.save(tmp_path / "square.cert")
    assert main(["check", str(tmp_path / "square.cert")]) == 0
    assert f"$ exactnets check square.cert\n{capsys.readouterr().out}```" in page
    (claim,) = re.findall(r"```lean\n(.*?)```", page, re.DOTALL)
    assert f"\n{claim}\nend Statement" in names["lemma"].certificate.to_lean()


def test_every_python_example_is_a_doctest():
    unrun = re.compile(r"```(python|pycon)\n(?!>>> )")
    assert [page.name for page in PAGES if unrun.search(page.read_text(encoding="utf-8"))] == []
