"""The picture model here is a toy in CLIP's file layout, run by fastembed: it knows three colours and nothing else."""

import json
import sqlite3
import struct
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from agent.config.products import CatalogueSettings
from agent.products.pictures import PictureFiles
from tests.agent.products.test_answers import hits

MODEL = "Qdrant/clip-ViT-B-32"
FLOAT, INT64 = 1, 7


def message(*fields):
    """Protocol Buffers, as far as two small ONNX graphs need it."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        value = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(value)) + value

    return b"".join(field(*each) for each in fields)


def onnx(source, kind, nodes, *constants):
    def port(name, kind):
        return message((1, name), (2, message((1, message((1, kind))))))

    steps = [(1, message(*((1, name) for name in inputs), (2, output), (4, op))) for op, inputs, output in nodes]
    ports = (11, port(source, kind)), (12, port("out", FLOAT))
    graph = message(*steps, (2, "toy"), *((5, constant) for constant in constants), *ports)
    return message((1, 8), (7, graph), (8, message((2, 13))))


@pytest.fixture
def toy_model(tmp_path):
    vision, text = (tmp_path / "home" / "models" / "clip-ViT-B-32" / half for half in ("vision", "text"))
    vision.mkdir(parents=True)
    text.mkdir()
    (vision / "model.onnx").write_bytes(onnx("pixel_values", FLOAT, [("GlobalAveragePool", ["pixel_values"], "out")]))
    (vision / "preprocessor_config.json").write_text(
        json.dumps({"do_resize": True, "size": {"height": 8, "width": 8}, "do_rescale": True})
    )
    weights = struct.pack("<12f", 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1)
    table = message((1, 4), (1, 3), (2, FLOAT), (8, "table"), (9, weights))
    axes = message((1, 1), (2, INT64), (8, "axes"), (9, struct.pack("<q", 1)))
    nodes = [("Gather", ["table", "input_ids"], "each"), ("ReduceSum", ["each", "axes"], "sum")]
    (text / "model.onnx").write_bytes(
        onnx("input_ids", INT64, [*nodes, ("Squeeze", ["sum", "axes"], "out")], table, axes)
    )
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "red": 1, "green": 2, "blue": 3}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(text / "tokenizer.json"))
    (text / "tokenizer_config.json").write_text(json.dumps({"model_max_length": 77, "pad_token": "?"}))
    (text / "special_tokens_map.json").write_text("{}")


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "site" / "photos"
    folder.mkdir(parents=True)
    for name, colour in {"gala pump": "red", "2": "green", "3": "blue", "../private": "red"}.items():
        Image.new("RGB", (20, 20), colour).save(folder / f"{name}.png")
    return folder


@pytest.fixture
def site(photos):
    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=photos.parent)) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def best(thread, text, *where):
    return hits(thread, text, *where)[0]


def test_an_answer_carries_its_products_pictures(browse):
    [picture] = browse({"image_url": "https://cdn.example.com/p"}, tools=False).ask("red heels").parts[0].pictures
    assert (picture.url, picture.title) == ("https://cdn.example.com/p/gala%20pump.png", "Gala Pump")


@pytest.mark.usefixtures("toy_model")
def test_a_colour_that_only_the_picture_shows_is_found(browse, photos, store_file):
    with closing(sqlite3.connect(store_file)) as connection:
        connection.executescript("UPDATE products SET description = 'Heels', title = 'Pump ' || id WHERE id <= 3")
    thread = browse({"image_model": MODEL, "image_folder": photos})
    assert [best(thread, f"{colour} heels") for colour in ("red", "green", "blue")] == [1, 2, 3]
    assert best(thread, "red heels", "price<100") != 1
    (photos / "gala pump.png").write_text("no picture")
    Image.new("RGB", (20, 20), "red").save(photos / "3.png")
    thread.agent.catalogues.refresh()
    assert best(thread, "red heels") == 3


@pytest.mark.usefixtures("toy_model")
def test_pictures_are_fetched_once(browse, site):
    thread = browse({"image_model": MODEL, "image_url": f"{site.url}/photos"})
    assert best(thread, "green") == 2
    thread.agent.catalogues.refresh()
    assert sorted(site.asked) == ["/photos/2.png", "/photos/3.png", "/photos/gala%20pump.png"]


def test_nothing_outside_the_settings_is_read(site, photos, tmp_path):
    for place in ({"image_url": f"{site.url}/photos"}, {"image_folder": photos}):
        settings = CatalogueSettings(table="t", text=["t"], **place)
        for stored in ("../private.png", "%2e%2e/private.png", f"{site.url}/private.png", f"{site.url}/photos2/a.png"):
            assert PictureFiles(tmp_path / "copies").thumbnail(settings, stored) is None
    assert site.asked == []


def test_a_model_that_cannot_be_loaded_leaves_text_search(browse, photos, toy_model, tmp_path):
    (tmp_path / "home" / "models" / "clip-ViT-B-32" / "vision" / "model.onnx").write_text("cut short")
    [part] = browse({"image_model": MODEL, "image_folder": photos}, tools=False).ask("leather boots").parts
    assert part.table.rows[0][0] == "Cuban Boot"
    assert "Pictures were not searched" in part.notes[0]
