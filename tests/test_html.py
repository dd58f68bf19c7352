"""The HTML report, used in Chromium as a person would use it. Every test also fails on an error or a request."""

import json
import random

import pytest

import browser
from incidents import HOSTILE, hostile, incident, without_samples, write_report
from recordings import STARTED_UNIX_S, Recording, busy_server, js, sample

if browser.missing():
    pytest.skip(f"{', '.join(browser.missing())}: not installed (make ci-deps)", allow_module_level=True)

ActionChains = pytest.importorskip("selenium.webdriver").ActionChains
Keys = pytest.importorskip("selenium.webdriver").Keys
ALL_CULPRITS = ["parseCatalog", "makeThumbnail", "loadSettings", "loadModels"]


class Page:
    def __init__(self, driver, lab):
        self.driver = driver
        self.lab = lab

    def open(self, recording, *arguments, **emulation):
        browser.emulate(self.driver, **emulation)
        self.url = write_report(self.lab, recording, "report.html", *arguments).as_uri()
        self.driver.get(self.url)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.driver.execute_script(script, selector)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def culprits(self):
        return self.texts(".subject > code:first-of-type")

    def show_all_findings(self):
        while (more := self.one("#findings .more")).is_displayed():
            more.send_keys(Keys.ENTER)

    def choose(self, menu, label):
        self.one(menu).find_element("xpath", f"option[. = '{label}']").click()

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def settle(self):
        """Timers fire in order, so the page's own has fired when this one does."""
        self.driver.execute_async_script("setTimeout(arguments[0], 150)")

    def point(self, share, lane=1):
        """Moves to a share of the timeline's width."""
        canvas = self.driver.find_elements("css selector", ".lane canvas")[lane]
        offset = round((share - 0.5) * canvas.size["width"])
        return ActionChains(self.driver, duration=0).move_to_element_with_offset(canvas, offset, 0)

    def pixel(self, share, y, lane=1):
        script = """const [share, y, lane] = arguments;
                    const canvas = document.querySelectorAll(".lane canvas")[lane];
                    return [...canvas.getContext("2d").getImageData(share * canvas.width, y, 1, 1).data]"""
        return "#" + bytes(self.driver.execute_script(script, share, y, lane)[:3]).hex()

    def flames(self):
        return [box.get_attribute("aria-label") for box in self.driver.find_elements("css selector", ".flames button")]


@pytest.fixture(scope="module")
def driver():
    with browser.chromium() as running:
        yield running


@pytest.fixture
def page(driver, lab):
    driver.get("about:blank")
    driver.get_log("performance")
    opened = Page(driver, lab)
    yield opened
    assert [entry["message"] for entry in driver.get_log("browser") if entry["level"] == "SEVERE"] == []
    events = [json.loads(entry["message"])["message"] for entry in driver.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
    assert urls - {"data:,"} == {opened.url}


def test_the_verdict_names_the_line_on_the_first_screen(page):
    page.open(incident(), width=400, height=700)
    assert page.text("h1") == "parseCatalog blocked the loop for 600 ms"
    assert page.text(".lead") == "catalog.js:5 CPU in JSON.parse"
    assert page.one(".lead").rect["y"] < 350
    assert page.texts("#verdict dd:first-of-type")[:3] == ["4", "600 ms", "1.1 s"]
    assert page.texts("h2") == ["Timeline", "Findings", "Flame graph", "Thread pools", "Iterations", "Blocking calls",
                                "Not measured"]


def test_only_a_whole_run_without_blocks_looks_healthy(page):
    recording = Recording()
    recording.iterations(0, 1000, [1] * 50)
    page.open(recording)
    assert (page.one("#verdict").get_attribute("class"), page.text("h1")) == ("good", "No blocks of 20 ms or more.")
    recording.gap("a child ran without the library", kind="loops")
    page.open(recording)
    assert page.one("#verdict").get_attribute("class") == "warn"
    page.open(Recording(runtime=None))
    assert (page.one("#verdict").get_attribute("class"), page.text("h1")) == ("warn", "No event loop was seen.")


def test_a_starved_pool_is_the_verdict_when_nothing_blocked(page):
    page.open(incident(), "--since", "1.9s", "--until", "3.5s")
    assert page.text("h1") == "The loop was free, but the thread pool kept a job waiting for 480 ms"
    assert "hashAll" in page.text(".lead")
    page.one("#pools .note button").click()
    assert page.text("#range").startswith("08:00:01.900 to 08:00:03.500")


def test_the_verdict_also_names_the_longest_block(page):
    recording = incident()
    for _ in range(9):
        recording.block(90, [sample([js(None, "/app/drip.js", 3)])])
    page.open(recording)
    assert page.text("h1") == "drip.js:3 blocked the loop 9 times, for up to 90 ms"
    assert "The longest block, 600 ms, was another: CPU in JSON.parse, at catalog.js:5" in page.text("#verdict")


def test_a_hang_is_called_one(page):
    recording = Recording()
    recording.block(5000, [sample([js("spin")])], state="cut_off")
    page.open(recording)
    assert page.text("h1") == "spin blocked the loop for 5.0 s, and was still at it when the recording ended"


def test_dropped_blocks_are_counted(page):
    page.open(without_samples())
    assert page.text("h1") == "The loop was blocked 4 times, for up to 100 ms"
    assert page.flames()[1] == "[no stack] : 250 ms, 100%"


def test_a_finding_opens_to_its_stack_split_call_and_advice(page):
    page.open(incident())
    assert page.culprits() == ALL_CULPRITS
    assert page.texts(".total") == ["600 ms", "400 ms", "100 ms", "300 ms"]
    page.one(".finding:nth-child(2) summary").send_keys(Keys.ENTER)
    page.settle()
    body = page.text(".body")
    advice = page.lab.report()["findings"][1]["advice"]
    for fact in (advice, "/app/images.js:17", "execSync → epoll_pwait convert", "400 ms waiting"):
        assert fact in body
    assert page.text(".stack .culprit") == "makeThumbnail images.js:17"
    page.one(".stack button").click()
    assert len(page.texts(".stack li")) == 9


def test_filters_narrow_the_timeline_the_findings_and_the_flame_graph(page):
    page.open(incident())
    block, empty = page.pixel(0.13, 50), page.pixel(0.25, 50)
    assert block != empty
    page.press("/", "IMAGES.js")
    assert (page.culprits(), page.flames()[0], page.pixel(0.13, 50)) == (["makeThumbnail"], "all : 400 ms, 100%", empty)
    page.one("#clear").click()
    assert (page.culprits(), page.pixel(0.13, 50)) == (ALL_CULPRITS, block)
    page.choose("[name=process]", "node mailer.js, pid 101")
    assert (page.culprits(), page.texts(".lane-name b")) == (["loadSettings"], ["node mailer.js, pid 101"])
    page.choose("[name=cause]", "CPU")
    assert page.text("#findings .empty") == "No block passes the filters."
    page.one("#verdict a").click()
    assert page.text(".finding[open] .culprit") == "parseCatalog catalog.js:5"


def test_dragging_zooms_and_the_findings_follow(page):
    page.open(incident())
    page.point(0.5).click_and_hold().perform()
    page.point(0.9).release().perform()
    page.settle()
    assert (page.culprits(), page.texts(".total")) == (["makeThumbnail", "loadSettings"], ["200 ms", "100 ms"])
    assert page.text("#range").endswith("UTC (4.0 s)")
    assert page.flames()[0] == "all : 300 ms, 100%"


def test_pointing_tells_of_blocks_and_queue_depth(page):
    page.open(incident())
    page.point(0.22, lane=2).perform()
    assert "queue depth up to 13" in page.text("#tooltip")
    page.point(0.41).click().perform()
    assert page.text("#selection").startswith("200 ms at 08:00:04.000Waiting for the child process convert")


def test_the_timeline_works_by_keyboard(page):
    page.open(incident())
    page.one(".tracks").send_keys("+", Keys.ARROW_RIGHT)
    assert page.text("#range") == "08:00:03 to 08:00:08 UTC (5.0 s)"
    page.press("n", "p")
    assert page.text("#selection").startswith("600 ms at 08:00:01.000")
    page.press(Keys.ENTER)
    assert "parseCatalog" in page.driver.switch_to.active_element.text
    assert page.text(".finding[open] .culprit") == "parseCatalog catalog.js:5"


def test_the_flame_graph_works_by_keyboard(page):
    page.open(incident())
    whole = page.flames()
    assert whole[:4] == ["all : 1.1 s, 100%", "route routes.js:31: 1.0 s, 91%",
                         "parseCatalog catalog.js:5: 450 ms, 41%", "JSON.parse : 450 ms, 41%"]
    page.one(".flames button").send_keys(Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ENTER)
    assert [label.split()[0] for label in page.flames()] == ["all", "route", "makeThumbnail", "execSync"]
    page.press(Keys.ESCAPE)
    assert page.flames() == whole
    page.choose("#flame select", "startup")
    assert page.flames()[1] == "loadModels boot.js:2: 300 ms, 100%"


def test_times_are_the_reader_s_or_utc(page):
    page.open(incident(), zone="Asia/Kolkata")
    assert page.text("#range").startswith("13:30:00 to 13:30:10 UTC+5:30")
    page.one("#utc").click()
    assert page.text("#range").startswith("08:00:00 to 08:00:10 UTC ")


def test_a_report_of_several_days_has_dates(page):
    later = incident(started_s=STARTED_UNIX_S + 2 * 86400).save(page.lab.folder / "later.jsonl")
    page.open(incident(), later)
    assert page.text("#range") == "01-15 08:00:00 to 01-17 08:00:10 UTC (48 h 0 min)"


def test_time_that_was_not_recorded_does_not_look_idle(page):
    later = incident(started_s=STARTED_UNIX_S + 30, host="web-2").save(page.lab.folder / "later.jsonl")
    page.open(incident(), later, "--process", "mailer")
    assert page.pixel(0.06, 50) != page.pixel(0.56, 50)
    page.point(0.56).perform()
    assert page.text("#tooltip").endswith(", not recorded")


def test_the_theme_follows_the_system_and_the_button(page):
    page.open(incident(), scheme="dark")
    assert page.pixel(0.25, 50) == "#20252e"
    page.one("#theme").click()
    assert page.pixel(0.25, 50) == "#f2f4f7"


@pytest.mark.parametrize("recording", [incident, hostile])
def test_nothing_overflows_a_narrow_screen(page, recording):
    page.open(recording(), width=400)
    page.one("summary").click()
    page.settle()
    assert page.driver.execute_script("return document.documentElement.scrollWidth") == 400


def test_hostile_names_stay_text(page):
    page.open(hostile())
    page.driver.execute_script("document.querySelectorAll('details').forEach((one) => { one.open = true; })")
    page.settle()
    assert set(HOSTILE[:7]) | {"\\x1b[31mred\\x07"} <= set(page.culprits()) and len(page.culprits()) == len(HOSTILE)
    assert [len(page.texts(tag)) for tag in ("img", "h1", "script", ".body")] == [0, 1, 3, len(HOSTILE)]
    assert "\u202e" not in page.text("main")


def test_the_policy_refuses_any_other_script(page):
    page.open(incident())
    path = page.lab.folder / "report.html"
    path.write_text(path.read_text().replace("<body>", "<body><script>document.title = 'ran'</script>"))
    page.driver.refresh()
    assert page.driver.title != "ran"
    assert "Content Security Policy" in "".join(entry["message"] for entry in page.driver.get_log("browser"))


def test_without_scripts_it_is_the_text_report(page):
    page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        page.open(hostile())
        assert page.text("#plain") == page.lab.loopspy("report", page.lab.recording).stdout
    finally:
        page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})


def test_durations_read_as_in_the_text_report(page):
    recording = Recording(threshold=1)
    for number, duration in enumerate([4e6, 3_599_700, 125_000, 59_960, 9120, 999.6, 212.4, 25.4, 9.96, 3.14, 1]):
        recording.block(duration, [sample([js(f"function{number}")])])
    page.open(recording)
    headings = write_report(page.lab, recording, "a.md").read_text().split("### ")[1:12]
    assert page.texts(".total") == [heading.partition(" ")[2].partition(":")[0] for heading in headings]


def test_a_fleet_s_counts_match_the_json_report(page):
    others = [busy_server(200, seed, host=f"web-{seed}").save(page.lab.folder / f"{seed}.jsonl") for seed in (2, 3)]
    page.open(busy_server(200), *others)
    page.show_all_findings()
    counts = [finding["count"] for finding in page.lab.report(page.lab.recording, *others)["findings"]]
    assert [int(text.split()[0]) for text in page.texts(".count")] == counts
    assert page.texts(".lane-name b")[0] == "All loops"
    page.choose("[name=process]", "All on web-2")
    page.show_all_findings()
    assert sum(int(text.split()[0]) for text in page.texts(".count")) == 200


@pytest.mark.stress
def test_100_000_blocks_of_varied_stacks_fit_in_10_mb(page):
    rng = random.Random(1)
    recording = Recording()
    leaves = [sample([js(f"leaf{number}", line=number), js(f"route{number // 100}")]) for number in range(5000)]
    for _ in range(100_000):
        first = rng.randrange(50) * 100
        recording.block(300, rng.sample(leaves[first:first + 100], 15))
    page.open(recording)
    assert (page.lab.folder / "report.html").stat().st_size < 10_000_000
    assert page.flames()[0] == "all : 8 h 20 min, 100%"


def test_a_finding_lists_its_contributors(page):
    recording = Recording()
    recording.block(300, [sample([js("handler", line=4)], 2, "sleep", call="usleep"),
                          sample([js("handler", line=6)], 1, "file_io", call="fsync", target="/data")])
    page.open(recording)
    page.one(".finding summary").click()
    page.settle()
    first, second = page.texts(".contributor")
    assert "200 ms sleeping" in first and "server.js:4" in first and "100 ms file I/O on /data" in second
