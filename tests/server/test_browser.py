"""The page, in a real Chromium."""

import random
import re
import shutil
import threading
from dataclasses import asdict

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.onnx_backend.first_use import Progress
from pairwise_plugins.reading.units import read_document

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=60_000)
pytestmark = pytest.mark.xdist_group("browser")
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def rooms(numbers):
    return [f"Room {number} is here." for number in str(numbers)]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip(f"there is no browser on PATH: {', '.join(BROWSERS)}")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def visit(browser, serve):
    """Opens a page. Afterwards, it must have raised nothing, and asked nothing of any other server."""
    pages, faults = [], []

    def open_page(server=None, **options):
        url = (server or serve()).url
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        pages.append(page := context.new_page())
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.on("console", lambda entry: "Security Policy" in entry.text and faults.append(entry.text))
        page.goto(url)
        settle(page)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []


def prose(*paragraphs):
    return "\n\n".join(" ".join(rooms(numbers)) for numbers in paragraphs)


def settle(page):
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def box(page):
    return page.get_by_label("Your text")


def model(page, title):
    return page.get_by_role("radio", name=title)


def submit(page, text, button="Put in order"):
    box(page).fill(text)
    press(page, button)
    settle(page)


def shows(page, sentences, chance=None):
    expect(page.locator(".words")).to_have_text(sentences)
    settle(page)
    expect(page.locator("#rows")).to_be_visible()
    if chance:
        expect(page.locator("#chance")).to_have_text(chance)


def figures(page):
    """The probabilities that a reader can see."""
    return re.findall(r"\d+%|1 in \d+", page.locator("#answer").inner_text())


def grip(page, position):
    bounds = page.locator(".grip").nth(position).bounding_box()
    return {"x": bounds["x"] + bounds["width"] / 2, "y": bounds["y"] + bounds["height"] / 2}


def drag(page, start, end):
    page.mouse.move(**grip(page, start))
    page.mouse.down()
    page.mouse.move(**grip(page, end), steps=2)
    page.mouse.up()


def copied(page):
    press(page, "Copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_ordering_moving_pinning_undoing_and_copying(visit, host):
    # Each pair in the wrong order divides an order's weight by e^3, and the 24 weights sum to 1.163.
    page = visit()
    submit(page, " ".join(rooms(3142)))
    shows(page, rooms(1234), "86%")
    expect(page.locator("#alternatives b")).to_have_text(["86%", "4%", "4%", "4%"])
    page.get_by_role("button", name=re.compile("Swap.*Room 3.*Room 4")).click()
    shows(page, rooms(1243), "4%")
    press(page, "Undo")

    for last_key in ("Escape", "Shift"):
        shows(page, rooms(1234), "86%")
        page.mouse.move(**grip(page, 0))
        page.mouse.down()
        page.mouse.move(**grip(page, 2), steps=2)
        page.keyboard.press(last_key)
        page.mouse.up()
    shows(page, rooms(2314), "1 in 470")

    page.locator(".pin").nth(1).click()
    page.locator(".grip").nth(2).press("ArrowUp")
    shows(page, rooms(1324), "91%")
    expect(page.locator("#announcer")).to_contain_text("Moved to place 1 of 4. The likeliest order. 91%")
    page.keyboard.press("ArrowDown")
    shows(page, rooms(2314), "5%")
    page.keyboard.press("ArrowDown")
    shows(page, rooms(2341))
    press(page, "Reorder the rest")
    shows(page, rooms(1324))
    page.keyboard.press("Control+z")
    shows(page, rooms(2341))
    assert copied(page) == box(page).input_value() == " ".join(rooms(2341))
    assert len(host.read) == 1


def test_checking_a_draft_and_choosing_the_unit_and_the_model(visit):
    page = visit()
    submit(page, " ".join(rooms(15234)), "Check my draft")
    shows(page, rooms(15234))
    expect(page.locator(".marked .words")).to_have_text(rooms(5))
    expect(page.locator(".marked .advice")).to_contain_text("after Room 4 is here.")
    press(page, "Move it there")
    shows(page, rooms(12345))
    submit(page, " ".join(rooms(123)), "Check my draft")
    expect(page.locator("#verdict")).to_have_text("Nothing was found out of place")
    expect(page.locator(".marked")).to_have_count(0)

    page.get_by_label("What to move").select_option("paragraph")
    model(page, "Many languages").check()
    document = "# One\n\n{}\n\n{}\n\n# Two\n\n{}\n\n{}\n"
    submit(page, document.format(*rooms(1234)))
    expect(page.locator(".fixed p")).to_have_text(["# One", "# Two"])
    shows(page, rooms(2143), "91%")
    page.locator(".grip").nth(1).press("ArrowDown")
    expect(page.locator("#announcer")).to_have_text("It cannot move further.")
    page.keyboard.press("ArrowUp")
    shows(page, rooms(1243), "5%")
    assert copied(page) == document.format(*rooms(1243))


def test_a_sentence_that_does_not_belong_is_named_and_kept(visit, serve, skilled):
    page, zebra = visit(serve(skilled)), "A zebra has 9 stripes."
    for button, expected in [
        ("Check my draft", [*rooms(1), zebra, *rooms(23)]),
        ("Put in order", [*rooms(123), zebra]),
    ]:
        submit(page, " ".join([*rooms(1), zebra, *rooms(23)]), button)
        shows(page, expected)
        expect(page.locator(".marked .words")).to_have_text([zebra])
        expect(page.locator(".advice")).to_have_text(
            "90% uncalibrated chance that this is unrelated to the rest"
        )
        expect(page.locator("#announcer")).to_contain_text("A sentence may not belong")
        expect(page.get_by_label("Dates")).to_be_hidden()


def test_an_order_by_date_says_so_and_can_be_turned_off(visit):
    page, days = visit(), ["9/4/2024: It snowed.", "2/5/2024: It rained.", "1/6/2024: It was hot."]
    submit(page, "\n".join([days[1], days[0], days[2]]))
    shows(page, days[::-1])
    expect(page.locator("#date-note")).to_contain_text("use “Day first” or “Month first”")
    page.get_by_label("Dates").select_option("day-first")
    shows(page, days)
    expect(page.locator("#verdict")).to_have_text("In order of date")
    assert figures(page) == []

    page.locator(".grip").first.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.reload()
    shows(page, [*days[1:], days[0]])
    expect(page.locator("#caption")).to_have_text("It does not follow the dates.")
    press(page, "Check my draft")
    expect(page.locator(".advice")).to_contain_text("By its date, this goes before 2/5/2024")
    press(page, "Move it there")
    expect(page.locator("#verdict")).to_have_text("In order of date")

    page.get_by_label("Dates").select_option("off")
    settle(page)
    press(page, "Put in order")
    shows(page, days[::-1], "91%")


def test_a_dark_phone_with_touch_right_to_left_text_markup_and_errors(visit):
    page = visit(viewport={"width": 320, "height": 640}, has_touch=True, is_mobile=True, color_scheme="dark")
    lines = [
        "هذه هي الغرفة 1 التي ينام فيها الأطفال كل ليلة بعد العشاء.",
        "غرفة 2 <img src=x onerror=alert()> &amp;",
        "غرفة 3 " + "م" * 60,
    ]
    page.get_by_label("What to move").select_option("line")
    submit(page, "\n".join(reversed(lines)))
    shows(page, lines)
    expect(page.locator("#result img")).to_have_count(0)
    expect(page.locator(".words").first).to_have_css("direction", "rtl")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 27)")
    assert grip(page, 0)["x"] > 160 and page.evaluate("document.documentElement.scrollWidth") == 320

    finger, start, end = page.context.new_cdp_session(page), grip(page, 0), grip(page, 1)
    for kind, points in [("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])]:
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    shows(page, [lines[1], lines[0], lines[2]])

    submit(page, "One.")
    expect(page.locator("#verdict")).to_have_text("Only one order is possible")
    assert figures(page) == []
    for text, message in [(" ", "Paste"), ("a\n" * 201, "limit of 200")]:
        submit(page, text)
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.get_by_role("alert")).to_be_in_viewport()
    page.route("**/units*", lambda route: route.abort())
    press(page, "Put in order")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_the_text_order_and_pins_are_kept_until_cleared(visit):
    page = visit()
    submit(page, prose(3142))
    page.locator(".grip").nth(3).press("ArrowUp")
    page.locator(".pin").nth(2).click()
    for leave in (page.reload, lambda: (page.goto(page.url + "health"), page.go_back())):
        leave()
        shows(page, rooms(1243), "91%")
        expect(box(page)).to_have_value(prose(1243))
        expect(page.locator(".pinned .words")).to_have_text(rooms(4))
        expect(page.get_by_role("button", name="Try an example")).to_be_hidden()

    # A new tab starts from the same text, and what is typed there does not replace this one's.
    other = page.context.new_page()
    other.goto(page.url)
    expect(box(other)).to_have_value(prose(1243))
    box(other).fill("Something else.")
    other.close()
    page.reload()
    for _ in range(3):
        press(page, "Undo")
    expect(box(page)).to_have_value(prose(3142))

    press(page, "Clear")
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    press(page, "Bring it back")
    shows(page, rooms(3142))
    press(page, "Clear")
    page.reload()
    expect(box(page)).to_have_value("")
    press(page, "Try an example")
    expect(page.locator(".words")).to_have_count(5)


def test_kept_work_that_the_server_reads_otherwise_or_that_cannot_be_kept(visit):
    page = visit()
    submit(page, prose(21))
    page.evaluate("for (const key of Object.keys(sessionStorage)) sessionStorage[key] = "
                  "sessionStorage[key].replace('Paragraph', 'Older')")  # fmt: skip
    page.reload()
    settle(page)
    expect(page.locator("#result")).to_be_hidden()
    expect(box(page)).to_have_value(prose(12))

    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    submit(page, prose(43))
    shows(page, rooms(34))
    expect(page.get_by_text("does not let the page keep")).to_be_visible()


@pytest.mark.parametrize("title", ["The rooms", "# The rooms"])
def test_advice_moves_one_sentence_to_another_paragraph(visit, title):
    page = visit()
    submit(page, f"{title}\n\n{prose(172, 34, 56)}\n", "Check my draft")
    kinds = page.locator("#rows > li").evaluate_all("items => items.map(item => item.classList[0])")
    assert " ".join(kinds) == "fixed group row row row group row row group row row"
    expect(page.locator(".fixed p")).to_have_text(title)
    expect(page.locator(".marked")).to_contain_text(
        re.compile("Room 7.*another paragraph, after Room 6", re.S)
    )
    page.get_by_role("button", name="Move it there").press("Enter")
    shows(page, rooms(1234567))
    expect(page.locator(".grip").last).to_be_focused()
    assert copied(page) == f"{title}\n\n{prose(12, 34, 567)}\n"
    press(page, "Undo")
    expect(page.locator(".marked .words")).to_have_text(rooms(7))


@pytest.mark.parametrize(("misses", "words"), [(0.37, "missed 37% of"), (None, "can miss")])
def test_a_sound_draft_gets_one_verdict_that_says_what_it_misses(visit, serve, default_model, misses, words):
    page = visit(serve(default_model(misses=misses)))
    submit(page, prose(4321, 8765))
    press(page, "Check my draft")
    settle(page)
    expect(page.locator("#verdict")).to_have_text("Nothing was found out of place")
    expect(page.locator("#caption")).to_contain_text(words)
    assert figures(page) == (["37%"] if misses else [])


def test_an_edit_or_an_error_retires_the_result_and_another_model_rates_it_again(visit, loader):
    loader.missing = {"large"}
    page = visit()
    submit(page, prose(312))
    for retire, restore in [
        (lambda: box(page).press("x"), lambda: box(page).press("Backspace")),
        (
            lambda: page.locator("#unit").select_option("line"),
            lambda: page.locator("#unit").select_option(""),
        ),
        (lambda: submit(page, "a\n" * 201), lambda: box(page).fill(prose(123))),
    ]:
        retire()
        expect(page.get_by_text("This has changed")).to_be_visible()
        assert page.locator("#answer button:visible").count() == 0 and figures(page) == []
        restore()
        shows(page, rooms(123), "91%")

    model(page, "Many languages").check()
    shows(page, rooms(123), "1 in 9 thousand")
    model(page, "most accurate").check()
    expect(page.locator("#verdict")).to_have_text("Not rated")
    assert figures(page) == [] and loader.loaded == ["multilingual"]
    press(page, "Use this model (1.6 GB download)")
    shows(page, rooms(123), "1 in 9 thousand")


def test_pins_outlast_the_button_and_an_edit(visit):
    page = visit()
    submit(page, prose(3142), "Check my draft")
    page.locator(".pin").first.click()
    for _ in range(2):
        press(page, "Put in order")
        shows(page, rooms(3124))
    submit(page, prose(31240))
    shows(page, rooms(30124))
    expect(page.locator(".pinned .words")).to_have_text(rooms(3))


def test_with_the_server_stopped_rows_move_and_copy_and_no_figure_stays(visit, serve):
    def steps(numbers):
        lines = (f"{at}. {one}\n{' ' * len(str(at))}  Knock." for at, one in enumerate(rooms(numbers), 8))
        return "# Rooms\n\n" + "\n".join(lines) + "\n"

    server = serve()
    page = visit(server)
    submit(page, steps(312))
    expect(page.locator(".place")).to_have_text(["8.", "9.", "10."])
    assert copied(page) == steps(123) and "91%" in figures(page)
    server.stop()
    drag(page, 0, 2)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.locator("#verdict")).to_have_text("Not rated")
    assert figures(page) == [] and copied(page) == steps(231)

    serve(port=server.port)
    press(page, "Try again")
    expect(page.locator("#chance")).to_have_text("1 in 450")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_slow_request_can_be_cancelled_and_never_overwrites_an_edit(visit, host):
    page, text = visit(), "Room 2 can wait. Room 1 is here."
    submit(page, prose(21))
    box(page).fill(text)
    press(page, "Put in order")
    expect(page.locator("#waiting")).to_be_visible()
    assert figures(page) == []
    press(page, "Cancel")
    settle(page)
    assert copied(page) == text

    press(page, "Put in order")
    expect(page.locator("#waiting")).to_be_visible()
    box(page).fill("Something new.")
    host.go.set()
    settle(page)
    expect(box(page)).to_have_value("Something new.")


def test_an_exercise_shows_its_answer_and_its_choices(visit, host):
    page = visit()
    sheet = "Put these sentences in order.\n\n" + "\n".join(map("{}. {}".format, "ABCD", rooms(2143)))
    submit(page, sheet)
    expect(page.locator(".answer-line > p")).to_have_text("Answer BADC")

    sheet += "\n\n(a) ABCD\n(b) BACD\n(c) DCBA"
    submit(page, sheet)
    expect(page.locator(".answer-line > p")).to_have_text("Answer BACD")
    expect(page.locator(".answer-line li")).to_have_text(["5% (a) ABCD", "95% (b) BACD", "<1% (c) DCBA"])
    assert copied(page) == Orderer(host).order(sheet).text
    press(page, "5% (a) ABCD")
    expect(page.locator("#chance")).to_have_text("5%")
    page.locator(".grip").nth(2).press("ArrowDown")
    expect(page.locator("#caption")).to_contain_text("not one of the exercise's choices")


def test_the_language_decides_the_sentences_the_direction_and_the_model(visit, serve, loader, default_model):
    loader.missing = {"large"}
    page = visit(serve(default_model()))
    expect(model(page, "English, fast")).to_be_checked()
    for language, direction, gap, sentences in [
        (
            "de",
            "ltr",
            " ",
            ["Am 4. Mai kaufte sie Obst, z. B. Äpfel.", "Am 3. Juni fuhr sie mit dem Zug heim."],
        ),
        ("ja", "ltr", "", ["私は2時に駅へ行きました。", "1時に昼ご飯を食べました。"]),
        ("ar", "rtl", " ", ["Linux نظام يعمل في الغرفة 2 منذ الصباح.", "دخل المعلم إلى الغرفة 1 مع الطلاب."]),
    ]:
        box(page).fill(gap.join(sentences))
        expect(box(page)).to_have_attribute("lang", language)
        expect(model(page, "Many languages")).to_be_checked()
        press(page, "Put in order")
        shows(page, sentences)
        for one in (box(page), page.locator(".words").first):
            expect(one).to_have_css("direction", direction)

    model(page, "English, fast").check()
    expect(page.locator("#warning")).to_contain_text("This text is in Arabic")
    press(page, "Use “Many languages”")
    expect(page.locator("#warning")).to_be_hidden()


def test_a_download_shows_progress_can_be_cancelled_and_says_when_it_fails(visit, serve, hub, default_model):
    from pairwise_plugins.server.loading import Loader

    reached = []

    # No download here ends, so nothing is converted.
    class Unfinished(Loader):
        def load(self, model, on_progress):
            def report(progress):
                reached.append(progress.megabytes)
                on_progress(progress)
                assert progress.megabytes < 8

            return super().load(model, report)

    hub.files["model.safetensors"] = bytes(8 * 10**6)
    page = visit(serve(default_model(), loader=Unfinished({})))
    expect(page.locator(".status")).to_have_text(["Ready", "1.6 GB download", "2.3 GB download"])
    model(page, "most accurate").check()
    box(page).fill(prose(21))
    press(page, "Put in order")
    expect(page.locator("#amount")).to_have_text("4 MB of 1.6 GB")
    page.reload()
    expect(page.locator("#amount")).to_have_text("4 MB of 1.6 GB")
    expect(page.locator("#waiting")).to_be_visible()
    assert page.locator("#progress").evaluate("bar => bar.value") == pytest.approx(4 / 1630)
    with page.expect_response("**/cancel*"):
        page.keyboard.press("Escape")
    hub.go.set()
    expect(page.locator(".status").nth(1)).to_have_text("1.6 GB download")
    assert max(reached) == 5

    hub.refusal = 403
    press(page, "Put in order")
    expect(page.get_by_role("alert")).to_contain_text("download failed; check that this machine can reach")
    expect(page.locator("#waiting")).to_be_hidden()
    model(page, "English, fast").check()
    press(page, "Put in order")
    shows(page, rooms(12), "95%")


def test_a_conversion_is_shown_while_it_lasts(visit, loader):
    done = threading.Event()
    loader.prepare = lambda model, on_progress: (on_progress(Progress("converting")), done.wait(60))
    page = visit()
    model(page, "most accurate").check()
    box(page).fill(prose(12))
    press(page, "Put in order")
    expect(page.locator("#task")).to_contain_text("Converting “English, most accurate”")
    expect(page.locator("#elapsed")).to_be_visible()
    done.set()
    shows(page, rooms(21), "95%")
    expect(page.locator(".status").nth(2)).to_have_text("Ready")


def test_the_page_assembles_any_order_as_the_library_writes_it(visit, random_text):
    from pairwise_plugins.server.layout import layout_of

    rng, cases, expected = random.Random(0), [], []
    widening = "\n".join(f"> {at}. Room {at}.\n> {' ' * len(str(at))}  - $& \\1" for at in range(7, 13))
    unfinished = "Ida dug a bed. She sowed beans. They came up in May"
    for text in [widening] * 5 + [unfinished] * 5 + [random_text(rng).text for _ in range(80)]:
        document = read_document(text, rng.choice([None, None, "sentence", "line", "paragraph", "section"]))
        order = [index for members in document.ranges for index in rng.sample(members, len(members))]
        cases.append({"draft": asdict(layout_of(document)), "order": order})
        expected.append(document.write(order))
    assert any(len({place["margin"] for place in case["draft"]["places"]}) > 1 for case in cases[:5])
    script = "async cases => cases.map((await import('/page/moves.js')).textOf)"
    assert visit().evaluate(script, cases) == expected


def test_one_text_gives_the_same_answer_as_in_python(visit, serve, random_text):
    orderer, rng = Orderer.from_pretrained("default"), random.Random(1)
    page = visit(serve(orderer))
    letter = "Dear Sam,\n\nIt barked all night. We got a puppy on Monday. So nobody slept.\n\nYours,\nAl"
    # A text box turns every kind of line end into this one.
    for text in [letter, *(re.sub(r"\r\n?", "\n", random_text(rng).text) for _ in range(3))]:
        submit(page, text)
        expected = orderer.order(text, confidence=True)
        assert copied(page) == expected.text
        shown = int(page.locator("#alternatives b").first.inner_text().strip("<>%"))
        assert shown == pytest.approx(100 * expected.probability, abs=1)


@pytest.mark.parametrize("width", [320, 1280])
def test_nothing_is_cut_off_and_the_keyboard_is_enough(visit, serve, default_model, width):
    page = visit(serve(default_model()), viewport={"width": width, "height": 720})
    for key in ("Tab", "Tab", "Control+a"):
        page.keyboard.press(key)
    page.keyboard.insert_text(prose(312))
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    shows(page, rooms(123))
    for key in ("Tab", "Tab", "Tab", "Tab", "ArrowDown", "Tab", "Space"):
        page.keyboard.press(key)
    shows(page, rooms(213))
    expect(page.locator(".pinned .pin")).to_be_focused()

    cut = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.outerHTML)"
    assert page.locator("html, .card, .model, button, .row").evaluate_all(cut) == []
    # A menu clips its text and does not overflow, so compare it with its natural width.
    natural = "menu => { menu.style.flex = 'none'; return menu.offsetWidth }"
    assert page.locator("#unit").bounding_box()["width"] >= page.locator("#unit").evaluate(natural)
