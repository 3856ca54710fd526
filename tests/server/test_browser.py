"""The page, in a real Chromium."""

import re
import shutil

import pytest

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
    """Opens the page. Afterwards, it must have raised nothing, and asked nothing of any other server."""
    url, pages, faults = serve().url, [], []

    def open_page(**options):
        pages.append(page := browser.new_page(permissions=["clipboard-read", "clipboard-write"], **options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.on("console", lambda entry: "Security Policy" in entry.text and faults.append(entry.text))
        page.goto(url)
        expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def submit(page, text, button="Put in order"):
    page.get_by_label("Your text").fill(text)
    press(page, button)
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")


def shows(page, sentences, chance=None):
    expect(page.locator(".words")).to_have_text(sentences)
    expect(page.locator("#result")).not_to_have_class("stale")
    if chance:
        expect(page.locator("#chance")).to_have_text(chance)


def grip(page, position):
    box = page.locator(".grip").nth(position).bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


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
    assert copied(page) == " ".join(rooms(2341))
    assert len(host.read) == 1


def test_checking_a_draft_and_choosing_the_unit_and_the_model(visit):
    page = visit()
    submit(page, " ".join(rooms(15234)), "Check my draft")
    shows(page, rooms(15234))
    expect(page.locator(".misplaced .words")).to_have_text(rooms(5))
    expect(page.locator(".misplaced .advice")).to_contain_text(re.compile(r"place 5 \(\d\d% likely"))
    press(page, "Move it there")
    shows(page, rooms(12345))
    submit(page, " ".join(rooms(123)), "Check my draft")
    expect(page.locator("#verdict")).to_have_text("Nothing is clearly out of place")
    expect(page.locator(".misplaced")).to_have_count(0)

    page.get_by_label("What to move").select_option("paragraph")
    page.locator("#model").select_option(label="Many languages")
    document = "# One\n\n{}\n\n{}\n\n# Two\n\n{}\n\n{}\n"
    submit(page, document.format(*rooms(1234)))
    shows(page, rooms(2143), "91%")
    page.locator(".grip").nth(1).press("ArrowDown")
    expect(page.locator("#announcer")).to_have_text("It cannot move further.")
    page.keyboard.press("ArrowUp")
    shows(page, rooms(1243), "5%")
    assert copied(page) == document.format(*rooms(1243))


def test_a_dark_phone_with_touch_right_to_left_text_markup_and_errors(visit):
    page = visit(viewport={"width": 320, "height": 640}, has_touch=True, is_mobile=True, color_scheme="dark")
    lines = ["غرفة 1 هنا.", "غرفة 2 <img src=x onerror=alert()> &amp;", "غرفة 3 " + "x" * 60]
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

    for text, message in [(" ", "Paste"), ("One.", "at least two lines"), ("a\n" * 201, "limit of 200")]:
        submit(page, text)
        expect(page.get_by_role("alert")).to_contain_text(message)
    page.route("**/units*", lambda route: route.abort())
    press(page, "Put in order")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
