import re

from hypothesis import given, settings
from hypothesis import strategies as st

from synapse.panel import markup

PIECES = [
    "<img src=x>",
    "![a](b)",
    "[a](b)",
    "<a:b>",
    "`",
    "```\n",
    "\n",
    "\n\n",
    "/obj/a",
    '"',
    "&lt;",
    " -> ",
    ": ",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join)


@given(texts)
def test_no_text_makes_an_image_or_a_link_to_anything_but_a_node(text):
    for html in (markup.markdown(text), markup.plain(text), markup.changes(text)):
        for tag in re.findall(r"<(?:img|a|link|style)\b[^>]*>", html):
            assert re.fullmatch(r'<a href="node:[\w/.-]+">', tag)


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["word " * 30, "\n", "\n\n", "x" * 5000, "\n```\n"]), max_size=60).map("".join)
)
def test_cutting_into_blocks_ends_and_keeps_every_word(text):
    blocks, rest = [], text
    while rest:
        block, rest = markup.first_block(rest)
        blocks.append(block)
    assert all(len(block) <= 6 * markup.BLOCK for block in blocks)
    assert re.sub(r"[`\n]", "", "".join(blocks)) == re.sub(r"[`\n]", "", text)


def test_only_node_paths_are_linked():
    html = markup.plain("See /obj/geo1/box1. Not /World/a, /tmp/obj/x or $HIP/img/a.exr")
    assert re.findall(r'href="(.*?)"', html) == ["node:/obj/geo1/box1"]
