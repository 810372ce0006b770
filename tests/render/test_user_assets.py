"""Test a study's images, models and font."""

import json
import struct
from io import BytesIO
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

from cosmopolis.render.offscreen import Offscreen
from cosmopolis.render.problems import find_stage_problems
from cosmopolis.render.user_assets import load_model, load_picture
from cosmopolis.session.protocols import EYE_HEIGHT, Panel
from cosmopolis.world.landmarks import compute_landmark_position
from cosmopolis.world.pose import PlanarTransform, rotate_vector
from tests.pictures import count_drawn, find_differing_pixels, make_grid_city, make_scene_description, make_view
from tests.studies import CITY, make_study

MAGENTA, CYAN = (255, 0, 255), (0, 255, 255)
DEJAVU = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"


def encode_image(image, kind="PNG", **options):
    image.save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


def make_flag_image():
    """Return a landscape image with magenta above cyan."""
    return Image.fromarray(np.repeat(np.uint8([[MAGENTA] * 90, [CYAN] * 90]), 30, axis=0))


def describe_pyramid(material, **overrides):
    """Return the glTF document and buffer of a four-sided pyramid, 200 wide and 300 high, far from the origin."""
    base = [(-100, 0, 100), (100, 0, 100), (100, 0, -100), (-100, 0, -100)]
    points = np.float32([point for n in range(4) for point in (base[n], base[(n + 1) % 4], (0, 300, 0))])
    data = points.tobytes() + np.float32([(0, 1), (1, 1), (0.5, 0)] * 4).tobytes()
    position = {"type": "VEC3", "min": [-100, 0, -100], "max": [100, 300, 100]}
    return {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": [900, 50, 0]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": material}],
        "accessors": [
            {"bufferView": n, "componentType": 5126, "count": 12, **kind}
            for n, kind in enumerate([position, {"type": "VEC2"}])
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 144}, {"buffer": 0, "byteOffset": 144, "byteLength": 96}],
        "buffers": [{"byteLength": len(data)}],
    } | overrides, data


def make_glb(**overrides):
    document, data = describe_pyramid({"baseColorFactor": [1, 0, 1, 1]}, **overrides)
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN\0") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def make_gltf(texture):
    pictures = {"textures": [{"source": 0}], "images": [{"uri": "my%20flag.png"}]}
    document, data = describe_pyramid({"baseColorTexture": {"index": 0}}, **pictures)
    document["buffers"][0]["uri"] = "shape.bin"
    return {"art/shape.gltf": json.dumps(document).encode(), "art/shape.bin": data, "art/my flag.png": texture}


@pytest.fixture(scope="module")
def display():
    with Offscreen((120, 200), 25) as display:
        yield display


def find_rows(picture, colour):
    on, off = np.array(colour) > 0, np.array(colour) == 0
    return np.argwhere((picture[..., on].min(axis=2) > 130) & (picture[..., off].max(axis=2) < 30))[:, 0]


def make_approach_views(name, files):
    city = make_grid_city(3)
    x, y = compute_landmark_position(city, 4, name)
    scene_description = make_scene_description(city, {"B2": name}, files=files)
    return [
        make_view(scene_description, *np.add((x, y), rotate_vector(0, -7, heading)), heading, 4)
        for heading in (0, 90, 180, 270)
    ]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("flag.png", {"flag.png": encode_image(make_flag_image())}),
        ("art/shape.gltf", make_gltf(encode_image(make_flag_image()))),
    ],
)
def test_a_picture_or_textured_model_is_upright_from_all_four_streets(display, name, files):
    for view in make_approach_views(name, files):
        top, bottom = (find_rows(display.render_image(view), colour) for colour in (MAGENTA, CYAN))
        assert len(top) > 100 and len(bottom) > 100 and top.max() <= bottom.min() + 2


def test_a_model_is_scaled_to_the_footprint_and_keeps_its_colour(display):
    files = {"shape.glb": make_glb()}
    model = load_model("shape.glb", files)
    side = 0.65 / np.sqrt(2)
    assert np.array(model.node.get_tight_bounds()) == pytest.approx(
        np.array([(-side, -side, 0), (side, side, 3 * side)]), abs=1e-3
    )
    assert len(find_rows(display.render_image(make_approach_views("shape.glb", files)[0]), MAGENTA)) > 500


def test_a_picture_at_every_intersection_costs_no_more_draw_calls(display):
    city = make_grid_city(7)
    files = {f"{name}.png": encode_image(Image.new("RGB", (8, 8), (5 * n, 0, 0))) for n, name in enumerate(city.names)}
    calls = []
    for landmarks in ({name: f"{name}.png" for name in city.names}, dict.fromkeys(city.names, "apple")):
        display.show_view(make_view(make_scene_description(city, landmarks, files=files), 54, 45))
        calls.append(count_drawn(display)[0])
    assert calls[0] == calls[1]


def test_exif_cmyk_palette_16_bit_and_transparent_images_are_decoded():
    exif = Image.Exif()
    exif[0x0112] = 6  # The camera was held upright.
    saved = [
        encode_image(make_flag_image().rotate(90, expand=True), "JPEG", exif=exif, quality=95),
        encode_image(make_flag_image().convert("CMYK"), "JPEG", quality=95),
        encode_image(make_flag_image().convert("P")),
    ]
    for content in saved:
        assert (
            find_differing_pixels(
                np.asarray(load_picture("a.jpg", content)), np.asarray(make_flag_image()), tolerance=40
            ).mean()
            < 0.1
        )
    assert load_picture("a.png", encode_image(Image.new("I;16", (4, 4), 0x8000))).getpixel((0, 0)) == (128, 128, 128)
    assert load_picture("a.png", encode_image(Image.new("RGBA", (4, 4)))).getpixel((0, 0)) == (255, 255, 255)


def find_problems(study_directory, settings, files=(), **parts):
    for name, content in dict(files).items():
        (study_directory / name).parent.mkdir(exist_ok=True)
        (study_directory / name).write_bytes(content)
    problems = find_stage_problems(make_study(study_directory, settings, **parts), {}, {})
    return [f"{problem.key}: {problem.message}" for problem in problems]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.png": b""}, "damaged"),
        ({"a.png": encode_image(make_flag_image())[:-60]}, "damaged"),
        ({"a.jpg": encode_image(make_flag_image(), "GIF")}, "not a PNG or JPEG"),
        ({"a.png": encode_image(Image.new("1", (10_000, 9_000)))}, "80 million pixels"),
        ({"a.glb": b"solid cube"}, "not a glTF"),
        ({"a.glb": make_glb()[:-100]}, "damaged"),
        ({"a.glb": make_glb(buffers=[{"byteLength": 10}])}, "shorter than its declared length"),
        (make_gltf(encode_image(make_flag_image())) | {"art/shape.bin": b"half"}, "shape.bin is truncated"),
        ({"a.glb": make_glb(nodes=[{}])}, "no surfaces"),
        ({"a.glb": make_glb(extensionsRequired=["KHR_draco_mesh_compression"])}, "without compression"),
        ({"a.glb": make_glb(images=[{"uri": "skin.png"}])}, "another file, 'skin.png'"),
        (make_gltf(b"not a picture"), "my flag.png is damaged"),
    ],
)
def test_invalid_file_is_named_with_its_cause(tmp_path, capfd, files, cause):
    name = next(iter(files))
    (problem,) = find_problems(tmp_path, f'[landmarks.place]\nA1 = "{name}"', files)
    assert name in problem and cause in problem
    assert capfd.readouterr().out == ""


def test_valid_files_and_european_scripts_pass(tmp_path):
    settings = (
        '[landmarks.place]\nA1 = "a.glb"\nA2 = "b.png"\n[text]\nwelcome = "Ça, Łódź, Tiếng Việt, Γειά, Привіт «—»"'
    )
    assert find_problems(tmp_path, settings, {"a.glb": make_glb(), "b.png": encode_image(make_flag_image())}) == []


def test_missing_glyphs_are_reported_unless_the_study_supplies_a_font(tmp_path):
    question = '[[questions]]\nname = "q"\ntext = "?"\noptions = ["Այո", "No"]\n'
    (problem,) = find_problems(tmp_path, question)
    assert problem.startswith("questions[1]: the font lacks Ա (U+0531)")
    assert find_problems(tmp_path, f'{question}[text]\nfont = "user.ttf"', {"user.ttf": DEJAVU.read_bytes()}) == []


@pytest.mark.parametrize(
    ("font", "distinguishes_glyphs"), [(None, False), (DEJAVU.read_bytes(), True)], ids=["bundled", "user"]
)
def test_a_studys_font_is_used_for_panels(font, distinguishes_glyphs):
    views = [
        make_view(
            make_scene_description(make_grid_city(3)), 0, 0, fade=1.0, panel=Panel(text, PlanarTransform(z=EYE_HEIGHT))
        )
        for text in ("ԱԱ", "ՔՔ")
    ]
    with Offscreen((200, 100), 20, font) as display:
        assert find_differing_pixels(*map(display.render_image, views)).any() == distinguishes_glyphs


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('[text]\nfont = "user.ttf"', "text.font: this is not"),
        (f'[text]\nwelcome = "{"word " * 600}"', "text.welcome: this is too long"),
        ("[landmarks]\ndistal = true", "the haze would hide them"),
    ],
    ids=["font", "long", "haze"],
)
def test_unrenderable_content_is_reported(tmp_path, settings, cause):
    (problem,) = find_problems(tmp_path, settings, {"user.ttf": b"text"}, city=f"haze = 20\n{CITY}")
    assert cause in problem
