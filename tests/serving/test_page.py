import pytest

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script> & <b>maths</b>'


@pytest.fixture
def visit(page, server):
    """Open a path. The page may neither ask another host for anything nor raise an error."""
    requested, faults = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: faults.append(error.message))
    yield lambda path: page.goto(server.url + path)
    assert [url for url in requested if not url.startswith((f"{server.url}/", "data:"))] == []
    assert faults == []


def test_pasted_items_get_labels_and_bars_and_markup_stays_text(page, server, visit):
    items = ["i enjoy biology", MARKUP]
    visit("/")
    page.get_by_label("Items or essay").fill("\n\n".join(items))
    page.get_by_role("button", name="Label").press("Enter")
    page.get_by_role("status").get_by_text("2 results.").wait_for()

    expected = server.post("/v1/evt", {"texts": items}).json()["results"]
    for shown, item, result in zip(page.get_by_role("listitem").all(), items, expected, strict=True):
        assert shown.locator(".text").text_content() == item
        assert shown.get_by_role("heading").text_content().startswith(result["label"])
        for label, probability in result["probabilities"].items():
            bar = shown.get_by_role("meter", name=label)
            assert bar.evaluate("bar => bar.value") == pytest.approx(probability, abs=1e-4)
    assert page.locator("#results img, #results script, #results b").count() == 0
    assert "starter data" in page.get_by_role("status").text_content()


def test_essay_is_one_text_and_shows_its_flags(page, visit):
    visit("/")
    page.get_by_role("radio", name="CEFR").check()
    page.get_by_label("Items or essay").fill("i like my school and my teacher\n\n" * 100)
    page.get_by_role("button", name="Label").click()
    page.get_by_text("1 result.").wait_for()
    assert page.get_by_role("meter").count() == 6
    assert "windowed: it is long" in page.get_by_role("listitem").text_content()
    assert "At 90% coverage: " in page.get_by_role("listitem").text_content()


def test_other_has_no_bar_and_says_why(page, visit):
    def raise_threshold(route):
        route.continue_(post_data={**route.request.post_data_json, "threshold": 1})

    visit("/")
    page.route("**/v1/evt", raise_threshold)
    page.get_by_label("Items or essay").fill("i sit")
    page.get_by_role("button", name="Label").click()
    page.get_by_role("heading", name="OTHER").wait_for()
    assert "No score reaches the threshold" in page.get_by_role("listitem").text_content()
    assert page.get_by_role("meter").count() == 5


def test_refusal_is_announced(page, visit):
    visit("/")
    page.get_by_label("Items or essay").fill("a\n" * 1025)
    page.get_by_role("button", name="Label").click()
    page.get_by_role("alert").get_by_text("at most 1,024 texts").wait_for()
    assert page.get_by_role("listitem").count() == 0


def test_docs_list_the_routes(page, visit):
    visit("/docs")
    page.get_by_text("/v1/cefr/predict").wait_for()
    assert page.locator(".opblock").count() == 6
