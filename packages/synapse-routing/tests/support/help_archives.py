"""Writes a Houdini install's help folder, with pages of our own in the documented wiki markup."""

import zipfile


def node_page(title, name, summary, body="", *, context="sop", properties=""):
    header = f"#type: node\n#context: {context}\n#internal: {name}\n{properties}"
    return f'{header}\n= {title} =\n\n"""{summary}"""\n\n{body}\n'


def write_help(hfs, pages):
    """`pages` are by path, such as `nodes/sop/box.txt`, whose first part names the archive."""
    folder = hfs / "houdini" / "help"
    folder.mkdir(parents=True, exist_ok=True)
    for archive in {path.partition("/")[0] for path in pages}:
        with zipfile.ZipFile(folder / f"{archive}.zip", "w", zipfile.ZIP_DEFLATED) as written:
            for path, markup in pages.items():
                if path.startswith(f"{archive}/"):
                    written.writestr(path.partition("/")[2], markup)
    return hfs
