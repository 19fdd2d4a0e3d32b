"""Quality and speed of web_fetch, beside mcp-server-fetch.

    python benchmarks/fetch.py [--peer PYTHON] [--node-pages N]
        [--held-out CLONE] [--wcxb CLONE] [--fundus CLONE]

PYTHON belongs to a virtual environment with requirements/bench/fetch.txt. Pages come from
a loopback server. Needs ../shared/data/articles.tar.xz and Debian's python3-doc. The clones are
of scrapinghub/article-extraction-benchmark, Murrough-Foley/web-content-extraction-benchmark and
dobbersc/fundus-evaluation.
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import tarfile
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean, median

import lxml.html
import trafilatura
from markdown_it import MarkdownIt

from omd_console.terminal import TerminalHost
from omd_contracts.fetch import FETCH
from omd_testing import Machine

ARTICLES = Path(__file__).resolve().parents[2] / "shared/data/articles.tar.xz"
MANUAL = Path("/usr/share/doc/python3/html")
MARKDOWN = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable("table")

# The peer is timed on conversion alone; OMD on the whole tool call, download included.
PEER = """
import json, sys, time
from mcp_server_fetch.server import extract_content_from_html
answers = open(int(sys.argv[1]), "w")
for line in sys.stdin:
    html = open(line.strip(), encoding="utf-8").read()
    started = time.perf_counter()
    text = extract_content_from_html(html)
    print(json.dumps([text, time.perf_counter() - started]), file=answers, flush=True)
"""


class Peer:
    """mcp-server-fetch uses Readability.js if Node is on its PATH, and pure Python if not."""

    def __init__(self, python, path):
        reading, writing = os.pipe()
        self.process = subprocess.Popen(
            [python, "-c", PEER, str(writing)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[writing],
            env={**os.environ, "PATH": path},
            text=True,
        )
        os.close(writing)
        self.answers = os.fdopen(reading)

    def __call__(self, path):
        print(path, file=self.process.stdin, flush=True)
        return json.loads(self.answers.readline())


class Files(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        return "text/html; charset=utf-8"

    def do_GET(self):
        if self.path not in ("/bomb", "/endless"):
            return super().do_GET()
        bomb, piece = self.path == "/bomb", b"x" * (1 << 20)
        coding, piece = ("gzip", gzip.compress(piece)) if bomb else ("identity", piece)
        with suppress(OSError):
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Encoding: {coding}\r\n\r\n".encode())
            while True:
                self.wfile.write(piece)

    def log_message(self, *_):
        pass


def shingles(text):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[i : i + 4]) for i in range(max(1, len(words) - 3)))


def f1(pairs):
    """The corpus's own measure: 4-word shingles, precision and recall averaged over pages."""
    counts = [(shingles(found), shingles(truth)) for found, truth in pairs]
    precision = mean((found & truth).total() / found.total() for found, truth in counts)
    recall = mean((found & truth).total() / truth.total() for found, truth in counts)
    return 2 * precision * recall / (precision + recall)


def shown(markdown):
    """The words a reader sees: link targets are in neither the reference nor the score."""
    return lxml.html.fromstring(f"<div>{MARKDOWN.render(markdown)}</div>").text_content()


def intact_blocks(path, markdown):
    """How many <pre> blocks a Markdown parser reads back exactly, indentation included."""
    blocks = lxml.html.fromstring(path.read_text(encoding="utf-8")).iter("pre")
    wanted = Counter(block.text_content().strip("\n") for block in blocks)
    tokens = MARKDOWN.parse(markdown)
    found = Counter(t.content.strip("\n") for t in tokens if t.type in ("fence", "code_block"))
    return (wanted & found).total(), wanted.total()


def interleave(arms, paths, limits):
    results = {name: [] for name in arms}
    for arm in arms.values():
        arm(paths[0])
    for index, path in enumerate(paths):
        for name, arm in arms.items():
            if index < limits.get(name, len(paths)):
                results[name].append(arm(path))
    return results


def speed(results, name):
    theirs = [seconds for _, seconds in results[name]]
    ours = [seconds for _, seconds in results["omd"][: len(theirs)]]
    ratios = f"{median(theirs) / median(ours):.1f}x (total {sum(theirs) / sum(ours):.1f}x)"
    return f"{len(theirs)} pages, median {median(theirs) * 1000:.0f} ms, {ratios} OMD's time"


def plain_trafilatura(path):
    started = time.perf_counter()
    text = trafilatura.extract(path.read_text(encoding="utf-8"), include_comments=False)
    return text or "", time.perf_counter() - started


def article_sets(folder, options):
    """For each set, its pages' paths and their reference texts."""

    def unpacked(packed):
        html = gzip.decompress(packed.read_bytes()).decode(errors="replace")
        (path := folder / "html" / packed.stem).write_text(html, encoding="utf-8")
        return path

    truth = json.loads((folder / "ground-truth.json").read_bytes())
    sets = {"tuned": {p: truth[p.stem]["articleBody"] for p in sorted(folder.glob("html/*.html"))}}
    if clone := options.held_out:
        sets["held out"] = {
            unpacked(clone / f"html/{name}.html.gz"): page["articleBody"]
            for name, page in json.loads((clone / "ground-truth.json").read_bytes()).items()
            if folder / f"html/{name}.html" not in sets["tuned"]
        }
    if clone := options.wcxb:
        pages = {p.stem: json.loads(p.read_bytes()) for p in clone.glob("test/ground-truth/*.json")}
        for name, page in sorted(pages.items()):
            is_article = page["_internal"]["page_type"]["primary"] == "article"
            if is_article and (text := page["ground_truth"].get("main_content")):
                # Some test pages are in the development set too.
                is_blind = int(name) % 2 and not (clone / f"dev/html/{name}.html.gz").exists()
                label = "WCXB blind" if is_blind else "WCXB tuned"
                sets.setdefault(label, {})[unpacked(clone / f"test/html/{name}.html.gz")] = text
    if clone := options.fundus:
        pages = json.loads((clone / "dataset/ground_truth.json").read_bytes())
        sets["Fundus blind"] = {
            unpacked(clone / "dataset/html" / name): "\n".join(page["body"])
            for name, page in pages.items()
        }
    return sets


def main(folder, options):
    with tarfile.open(ARTICLES) as archive:
        archive.extractall(folder, filter="data")
    (folder / "manual").symlink_to(MANUAL)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host = f"127.0.0.1:{server.server_port}"
    machine = Machine(folder / "machine")
    machine.configure(fetch={"allow": [host], "page_characters": 50_000_000})

    with machine.app() as app:
        session = app.open_session(TerminalHost(), machine.workspace)

        def omd(path):
            started = time.perf_counter()
            url = f"http://{host}/{path.relative_to(folder)}"
            result = session.call_tool("web_fetch", {"url": url})
            assert not result.is_error, result.text
            return result.data["content"], time.perf_counter() - started

        arms, limits = {"omd": omd}, {"peer with Node": options.node_pages}
        if options.peer:
            arms["peer without Node"] = Peer(options.peer, "")
        if options.peer and options.node_pages:
            arms["peer with Node"] = Peer(options.peer, os.environ["PATH"])

        for label, truth in article_sets(folder, options).items():
            results = interleave({**arms, "trafilatura": plain_trafilatura}, [*truth], limits)
            for name, rows in results.items():
                texts = [text if name == "trafilatura" else shown(text) for text, _ in rows]
                score = f1(zip(texts, truth.values(), strict=False))
                print(f"{label} articles, {name}: F1 {score:.4f}, {speed(results, name)}")

        paths = sorted((folder / "manual").glob("*/*.html"))
        counts = [intact_blocks(path, omd(path)[0]) for path in paths]
        kept, total = map(sum, zip(*counts, strict=True))
        print(f"manual, omd: {kept} of {total} code blocks intact in {len(paths)} pages")
        sample = paths[::40]
        results = interleave(arms, sample, limits)
        for name, rows in results.items():
            counts = [intact_blocks(p, text) for p, (text, _) in zip(sample, rows, strict=False)]
            kept, total = map(sum, zip(*counts, strict=True))
            print(f"manual sample, {name}: {kept} of {total} intact, {speed(results, name)}")

        section = "<h2>Part</h2><p>Some <a href='x'>words</a> to read.</p><pre>x = 1</pre>"
        for repeats in (500, 5_000, 50_000):
            path = machine.write(folder / "large.html", section * repeats)
            print(f"{path.stat().st_size / 1e6:.2f} MB of HTML: {omd(path)[1]:.2f} s")

        for name in ("bomb", "endless"):
            started = time.perf_counter()
            body = app.service(FETCH).get(f"http://{host}/{name}").body
            print(f"{name}: cut at {len(body) >> 20} MiB in {time.perf_counter() - started:.2f} s")

    for page in (next(folder.glob("html/*.html")), folder / "manual/library/json.html"):
        started = time.perf_counter()
        machine.call("web_fetch", url=f"http://{host}/{page.relative_to(folder)}")
        print(f"omd call, cold, {page.parent.name}: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="the Python that has mcp-server-fetch")
    parser.add_argument("--node-pages", type=int, default=0, help="pages for its slow Node mode")
    parser.add_argument("--held-out", type=Path, help="adds the article benchmark's other pages")
    parser.add_argument("--wcxb", type=Path, help="adds the articles of WCXB's test set")
    parser.add_argument("--fundus", type=Path, help="adds Fundus's hand-labelled news articles")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve(), parser.parse_args())
