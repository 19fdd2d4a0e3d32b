"""What is kept of a page that is an article."""

import pytest

from omd_fetch._html import convert_html

MARK = "<meta property='og:type' content='article'>"
TOPICS = ["harbours", "ships", "tides", "cranes", "pilots", "buoys", "charts", "docks", "ferries"]


def paragraph(topic, n=0):
    return (
        f"Part {n} on {topic} begins here. People who study {topic} say that {topic} matter, and"
        f" that {topic} in year {n} were unlike the {topic} of year {n + 1}, as {topic} go."
    )


def paragraphs(topics, n=0):
    return "".join(f"<p>{paragraph(topic, n)}</p>" for topic in topics)


STORY = paragraphs(TOPICS) + paragraphs(TOPICS, 5)
COMMENTS = f"<div id='comments'>{paragraphs(['insults', 'adverts'])}</div>"


def markdown(html):
    return convert_html(f"<html><body>{html}</body></html>".encode(), "https://example.com/")[0]


@pytest.mark.parametrize("head", [MARK, ""], ids=["marked", "unmarked"])
def test_comments_go_and_the_whole_story_stays(head):
    text = markdown(f"{head}<div><article><h1>Ports</h1>{STORY}</article>{COMMENTS}</div>")

    assert text.startswith("# Ports")
    assert all(paragraph(topic, n) in text for topic in TOPICS for n in (0, 5))
    assert "insults" not in text


def test_a_hidden_copy_of_the_story_is_not_repeated():
    copy = " ".join(paragraph(topic, n) for n in (0, 5) for topic in TOPICS)
    text = markdown(f"{MARK}<div><div>{copy}</div></div><article>{STORY}</article>")

    assert text.count(paragraph("tides")) == 1


def test_a_paragraph_that_the_extractor_skips_within_the_story_stays():
    skipped = f"<div class='sidebar'><p>{paragraph('storms')}</p></div>"
    text = markdown(f"{MARK}<article>{STORY}{skipped}{paragraphs(TOPICS, 9)}</article>")

    assert paragraph("storms") in text


def test_the_opening_stays_when_most_of_the_story_is_nested_deeper():
    opening = f"{paragraphs(['fog', 'wind'])}<div class='share'>Share this</div>"
    text = markdown(f"{MARK}<article>{opening}<div><div>{STORY}</div></div></article>")

    assert paragraph("fog") in text


def test_code_outside_the_story_is_never_dropped():
    page = f"{MARK}<main><article>{STORY}</article><nav>Up</nav><pre>make all</pre></main>"

    assert "make all" in markdown(page)


def test_steps_keep_their_numbers_when_one_is_dropped():
    items = f"<li>{paragraph('fog')}<li class='share'><a href='/s'>Share</a><li>{paragraph('ice')}"
    text = markdown(f"{MARK}<article>{STORY}<ol>{items}</ol>{paragraphs(TOPICS, 9)}</article>")

    assert f"(3) {paragraph('ice')}" in text


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<div class='math'>\\[ E = mc^2 \\]</div>", "E = mc^2"),
        ("<p>So <script type='math/tex'>a^2_n</script>.</p>", "`\\(a^2_n\\)`"),
        ("<div class='math'><p><img alt='e^x=1' src='/f.png'></p></div>", "`\\(e^x=1\\)`"),
        (f"<p>{paragraph('fog')} <nobr>7 kg</nobr> of <x-term>salt</x-term></p>", "7 kg of salt"),
        (f"<p>{paragraph('fog')} <ruby>霧<rt>きり</rt></ruby></p>", "霧"),
        (
            f"<p>{paragraph('fog')} <span>Two</span><span> </span><span>words</span></p>",
            "Two words",
        ),
        (f"<div>{paragraph('fog')} <span>Two</span><hr><span>words</span></div>", "Two words"),
        (paragraph("fog"), paragraph("fog")),
        ("<ul class='share'><li>Rope</li><li><p>Tar</p></li></ul>", "Tar"),
        ("<p>Drink Grog<sup>®</sup> at 5 m<sup>2</sup>.</p>", "Grog® at 5 m<sup>2</sup>"),
    ],
)
def test_nothing_is_lost_in_the_middle_of_a_story(html, expected):
    story = f"<article>{STORY}{html}{paragraphs(TOPICS, 9)}</article>"
    text = markdown(f"{MARK}<div>{story}{COMMENTS}</div>")

    assert expected in text and "insults" not in text


def test_a_formula_that_ends_the_story_stays():
    formula = "<div><math><mi>y</mi><mo>=</mo><mn>77</mn></math></div>"

    assert "77" in markdown(f"{MARK}<article>{STORY}{formula}</article>")


def test_a_story_written_straight_into_the_body_stays():
    text = markdown(MARK + "<br><br>".join(map(paragraph, TOPICS)))

    assert all(paragraph(topic) in text for topic in TOPICS)


def test_a_later_section_in_the_same_markup_stays():
    def section(topics, more=""):
        return f"<div class='{more}'><div class='row'><div class='text'>{topics}</div></div></div>"

    parts = section(STORY, "first") + section(paragraphs(["fog"]), "related sidebar")
    text = markdown(f"{MARK}<div>{parts}{COMMENTS}</div>")

    assert paragraph("fog") in text and "insults" not in text


def test_a_list_of_links_that_ends_the_story_stays():
    titles = [f"The book of {topic}" for topic in TOPICS]
    books = "<br>".join(f"Number {n}, <a href='/{n}'>{title}</a>" for n, title in enumerate(titles))

    assert titles[-1] in markdown(f"{MARK}<article>{STORY}<p>{books}</p></article>")


def test_a_long_list_of_choices_in_a_form_is_left_out():
    options = "".join(f"<option>Country {n}" for n in range(200))

    assert markdown(f"<p>Apply here.</p><select>{options}</select>") == "Apply here."


def test_a_menu_without_its_end_tag_does_not_take_the_page_along():
    page = f"<nav><a href='/'>Home</a><h1>Ports</h1>{paragraphs(TOPICS[:3])}"

    assert paragraph("tides") in markdown(page)
