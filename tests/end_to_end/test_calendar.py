"""Named days, from files, over HTTP and from a topic."""

import json
import subprocess
from datetime import UTC, date, datetime, timedelta

import pytest

from harness.system import FRESHET, until

FIRST = date(2023, 1, 2)
SALES = [FIRST + timedelta(days=day) for day in (40, 71, 110, 133, 155)]
DAYS = [FIRST + timedelta(days=day) for day in range(150)]
EVENTS = [
    {"series": "s", "ts": str(day), "value": 300 if day in SALES else 100 + day.day % 3} for day in DAYS
]


def icalendar(*events):
    lines = [line for event in events for line in ("BEGIN:VEVENT", *event, "END:VEVENT")]
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", *lines, "END:VCALENDAR", ""])


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, EVENTS)))

    def query(calendar, *words):
        (tmp_path / "calendar").write_bytes(calendar.encode())
        command = [FRESHET, "query", "traffic", *words, "--from", "events.jsonl", "--calendar", "calendar"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
        return json.loads(done.stdout) if done.returncode == 0 else done.stderr

    return query


@pytest.mark.parametrize(
    "calendar",
    [
        "date,name\n" + "".join(f"{day},Sale\n" for day in SALES),
        "\ufeffHoliday;DS\r\n" + "".join(f'"Sale";{day} 00:00:00\r\n' for day in SALES),
        "Name,Date,Series\n" + "".join(f"Sale, {day:%d/%m/%Y},s\n" for day in SALES),
        "".join(f'{{"name":"Sale","date":"{day:%B %d, %Y}"}}\n' for day in SALES),
        "\ufeff" + icalendar(*([f"DTSTART;VALUE=DATE:{day:%Y%m%d}", "SUMMARY:Sa", " le"] for day in SALES)),
    ],
    ids=["plain", "spreadsheet", "day_first", "json", "icalendar"],
)
def test_every_form_of_file_teaches_the_same(ask, calendar):
    values = [point["value"] for point in ask(calendar, "forecast", "steps=7")["forecasts"][0]["points"]]
    assert values == pytest.approx([101, 101, 101, 101, 101, 300, 101], rel=0.05)


WEEKLY = ["UID:u", "SUMMARY:X", "DTSTART;VALUE=DATE:20230601", "RRULE:FREQ=WEEKLY;COUNT=2"]
MORNING = ["SUMMARY:X", "DTSTART;TZID=Europe/Berlin:20230601T100000"]
HOUR = ("X", "2023-06-01T08:00:00Z", "2023-06-01T09:00:00Z")


@pytest.mark.parametrize(
    ("calendar", "entries"),
    [
        (
            icalendar([*MORNING, "DURATION:PT1H", "RDATE;TZID=America/New_York:20230701T100000"]),
            [HOUR, ("X", "2023-07-01T14:00:00Z", "2023-07-01T15:00:00Z")],
        ),
        (
            icalendar([*MORNING, "DURATION:PT1H", "RDATE;VALUE=PERIOD:20230701T100000Z/PT8H"]),
            [HOUR, ("X", "2023-07-01T10:00:00Z", "2023-07-01T18:00:00Z")],
        ),
        (icalendar([*MORNING, "DTEND;TZID=America/New_York:20230601T050000"]), [HOUR]),
        (icalendar([*WEEKLY, "EXDATE;TZID=Europe/Berlin:20230608T000000"]), [("X", "2023-06-01", None)]),
        (
            icalendar(
                WEEKLY,
                [*WEEKLY[:2], "RECURRENCE-ID;TZID=Europe/Berlin:20230608T000000", "DTSTART:20230609"],
            ),
            [("X", "2023-06-01", None), ("X", "2023-06-09", None)],
        ),
        (
            "holiday,ds,lower_window,upper_window\nX,2023-12-25,-1,1.0\n",
            [("X -1", "2023-12-24", None), ("X", "2023-12-25", None), ("X +1", "2023-12-26", None)],
        ),
        (
            "Subject,Start Date,Start Time,End Date,End Time,All Day Event\n"
            "X,12/20/2023,2:00 AM,12/20/2023,4:00 PM,False\nY,12/21/2023,12:00 AM,,,True\n",
            [("X", "2023-12-20T02:00:00", "2023-12-20T16:00:00"), ("Y", "2023-12-21", None)],
        ),
        ("name,start_time,end_time\nX,2023-06-01T08:00Z,2023-06-01T09:00Z\n", [HOUR]),
        ("name,date,end\nX,2023-12-25 00:00:00,2023-12-25 00:00:00\n", [("X", "2023-12-25", None)]),
    ],
    ids=["zoned_date", "period", "two_zones", "left_out", "moved", "prophet", "clocks", "times", "midnights"],
)
def test_days_and_times_are_read_as_other_programs_write_them(ask, calendar, entries):
    assert [(e["name"], e["date"], e["end"]) for e in ask(calendar, "calendar")["calendar"]] == entries


def test_icalendar_recurs_moves_and_cancels_in_its_own_zone(ask):
    berlin = "TZID=Europe/Berlin"
    entries = ask(
        icalendar(
            ["UID:x", "SUMMARY:Fair\\, spring", "DTSTART;VALUE=DATE:20230301", "DTEND;VALUE=DATE:20230304"],
            ["UID:y", "SUMMARY:Yearly", "DTSTART;VALUE=DATE:20221225", "RRULE:FREQ=YEARLY;COUNT=2"],
            [
                "UID:z",
                "SUMMARY:Work",
                f"DTSTART;{berlin}:20230315T020000",
                "DURATION:PT1H",
                "RRULE:FREQ=WEEKLY;COUNT=4",
                f"EXDATE;{berlin}:20230322T020000",
            ],
            [
                "UID:z",
                "SUMMARY:Work",
                f"RECURRENCE-ID;{berlin}:20230405T020000",
                "DTSTART:20230406T100000Z",
                "DTEND:20230406T103000Z",
            ],
            ["UID:c", "SUMMARY:Off", "DTSTART;VALUE=DATE:20230501", "STATUS:CANCELLED"],
        ),
        "calendar",
    )["calendar"]
    assert [(entry["name"], entry["date"], entry["end"]) for entry in entries] == [
        ("Yearly", "2022-12-25", None),
        ("Fair, spring", "2023-03-01", "2023-03-03"),
        ("Work", "2023-03-15T01:00:00Z", "2023-03-15T02:00:00Z"),
        ("Work", "2023-03-29T00:00:00Z", "2023-03-29T01:00:00Z"),
        ("Work", "2023-04-06T10:00:00Z", "2023-04-06T10:30:00Z"),
        ("Yearly", "2023-12-25", None),
    ]


@pytest.mark.parametrize(
    ("calendar", "cause"),
    [
        ("date,name\n2023-01-05,a\nsoon,b\n", "line 3"),
        ("date,name\n01/05/2023,a\n", "day_first"),
        ("date,name\n2023-01-05 10:00,a\n", "needs an 'end'"),
        ("date,name\n", "no named day"),
        (icalendar(["SUMMARY:a", "DTSTART:soon"]), "DTSTART"),
        (icalendar(["SUMMARY:a", "DTSTART;TZID=Nowhere:20230105T100000"]), "Nowhere"),
        (icalendar(["SUMMARY:a", "DTSTART:20230105T100000Z", "RRULE:FREQ=SECONDLY"]), "more often"),
        (icalendar(["SUMMARY:a", "DTSTART:20230105"])[:-20], "cut short"),
    ],
)
def test_a_bad_file_names_its_fault(ask, calendar, cause):
    assert cause in ask(calendar, "calendar")


def test_a_daemon_takes_a_file_and_learns_earlier_days_in_a_rebuild(daemon, tmp_path):
    daemon.post("traffic", EVENTS)
    (tmp_path / "sales.csv").write_text("date,name\n" + "".join(f"{day},Sale\n" for day in SALES))
    assert "5 named days" in daemon.command("calendar", "traffic", tmp_path / "sales.csv").stdout
    assert daemon.get("traffic/effects?series=s")["effects"][0]["days"] == 0
    assert daemon.command("rebuild", "traffic").returncode == 0
    assert daemon.get("traffic/effects?series=s")["effects"][0]["factor"] == pytest.approx(3, rel=0.05)
    assert daemon.request("PUT", "traffic/calendar/x", {"name": "x", "date": "never"}).status == 400


def test_every_shard_reads_the_calendar_topic_before_its_backlog(kafka, new_daemon, name):
    days = f"{name}-days"
    for topic in (name, days):
        kafka.create(topic, 2)
    producer = kafka.producer()
    for day in SALES:
        row = {"date": str(day), "name": "Sale"}
        producer.produce(days, json.dumps({"op": "c", "source": {}, "before": None, "after": row}), str(day))
    producer.produce(days, '{"name":"no date"}')
    producer.flush()
    midnight = {str(day): datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp() for day in DAYS}
    kafka.send(name, ({**e, "series": s, "ts": midnight[e["ts"]]} for e in EVENTS for s in "abcdef"))
    daemon = new_daemon(kafka, models={"traffic": {"topics": name, "calendar_topics": days, "shards": 2}})
    daemon.start()
    daemon.await_events("traffic", 6 * len(EVENTS))
    for series in "abcdef":
        assert daemon.get(f"traffic/effects?series={series}")["effects"][0]["days"] == 4
    assert daemon.stats("traffic")["causes"]["rejected"].keys() == {"command"}

    producer.produce(days, None, str(SALES[-1]))
    producer.flush()

    def peaks():
        return [span["peak"]["value"] for span in daemon.get("traffic/span?steps=7")["spans"]]

    assert until(lambda: max(peaks()) < 120)
    daemon.kill(lose_disk=True)
    daemon.start()
    assert until(lambda: len(daemon.get("traffic/calendar")["calendar"]) == 4)
