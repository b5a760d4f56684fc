import csv
import io
import json
import math
from itertools import combinations

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from jobs.models import Job
from places import export, plot
from places.geometry import Circle
from tests.support.api import Api
from tests.support.browser import assert_accessible
from tests.support.providers import node

NASTY = "=1+1<script>alert(1)</script>\0"


@pytest.fixture
def job(osm, find):
    osm(node(1, "Café Nord", north=0.004), node(2, NASTY, east=0.009, website="javascript:x()"))
    return find(list_name="Cafes to try")


def test_csv_is_safe_for_spreadsheets_and_keeps_numbers(job, viewer_client):
    response = viewer_client.get(f"/jobs/{job.pk}/places.csv")
    rows = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))

    assert "attachment" in response["Content-Disposition"]
    assert (rows[0]["name"], rows[0]["longitude"]) == ("Café Nord", "-122.3")
    assert rows[1]["name"].startswith("'=1+1")
    assert "OpenStreetMap" in rows[0]["attribution"]


def test_page_api_and_command_give_the_same_geojson(job, viewer_client, tmp_path):
    call_command("places", job.pk, output=tmp_path / "out.geojson")
    saved = json.loads((tmp_path / "out.geojson").read_text())

    assert saved["features"][0]["geometry"]["coordinates"] == pytest.approx([-122.3, 47.604])
    assert "OpenStreetMap" in saved["attribution"]
    assert viewer_client.get(f"/jobs/{job.pk}/places.geojson").json() == saved
    assert Api().get(f"/api/jobs/{job.pk}/places?format=geojson").json() == saved


def test_downloads_need_a_sign_in_and_a_search(job, engine, client, viewer_client):
    other = engine.run({"steps": [{"action": "script"}]})

    assert client.get(f"/jobs/{job.pk}/places.csv").status_code == 302
    assert client.get(f"/api/jobs/{job.pk}/places").status_code == 401
    assert viewer_client.get(f"/jobs/{job.pk}/places.xls").status_code == 400
    assert viewer_client.get(f"/jobs/{other.pk}/places.csv").status_code == 404


def test_the_job_page_plots_and_lists_them_under_the_content_security_policy(job, tab):
    tab.goto(f"/jobs/{job.pk}/")
    panel = tab.get_by_role("region", name="Cafes to try")
    north, east = (panel.locator(".dot", has_text=name).bounding_box() for name in ("Nord", "=1+1"))
    with tab.expect_download() as download:
        panel.get_by_role("link", name="GeoJSON").click()

    assert north["y"] < east["y"] and north["x"] < east["x"]
    assert "<script>" in panel.get_by_role("table").inner_text()
    assert panel.locator("[href^=javascript]").count() == 0
    assert panel.get_by_role("link", name="© OpenStreetMap contributors").is_visible()
    assert len(json.loads(download.value.path().read_text())["features"]) == 2
    assert_accessible(tab)


def test_the_plot_has_north_up_and_spans_the_date_line():
    points = [(0.01, 179.99), (0, -179.99), (-0.01, 179.99)]
    places = [{"name": "", "latitude": north, "longitude": east} for north, east in points]
    top, right, bottom = plot.draw(places, None)["dots"]

    assert top["y"] < right["y"] < bottom["y"]
    assert top["x"] == bottom["x"] < right["x"]


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(-0.4, 0.4), st.floats(-3, 3))
def test_the_box_sent_to_google_holds_the_whole_circle(latitude, longitude, north, east):
    circle = Circle(latitude, longitude, 50_000)
    point = max(-90, min(latitude + north, 90)), math.remainder(longitude + east, 360)
    low, west, high, far_east = circle.box()
    between = west <= point[1] <= far_east if west < far_east else not far_east < point[1] < west

    assert circle.distance_to(*point) > 49_999 or (low <= point[0] <= high and between)


@pytest.mark.parametrize("count", [2, 80, 200])
def test_no_dot_hides_another(count):
    places = [{"name": "", "latitude": 47.6 + n * 1e-7, "longitude": 0} for n in range(count - 1)]
    drawn = plot.draw([*places, {"name": "Far", "latitude": 47.7, "longitude": 0}], None)

    gaps = (math.dist(a["spot"], b["spot"]) for a, b in combinations(drawn["dots"], 2))
    assert min(gaps) >= 2 * drawn["radius"]


@pytest.mark.parametrize(
    ("phone", "cell"),
    [
        ("+1 206-555-0100", "+1 206-555-0100"),
        ("+1-206-555", "+1 206 555"),
        ("+1+cmd|a", "'+1+cmd|a"),
    ],
)
def test_a_phone_number_is_no_formula(phone, cell):
    text = export.render(Job(progress={"places": [{"phone_number": phone}]}), "csv")

    assert next(csv.DictReader(io.StringIO(text)))["phone_number"] == cell
