"""Small GTFS feeds and taps, written out as people would write them."""

import zipfile

import pandas as pd

WEEK = "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n"
MONDAY = "2026-03-02"


def clock(minutes):
    return f"{int(minutes) // 60:02}:{int(minutes) % 60:02}:{round(minutes % 1 * 60):02}"


def every(headway, start=6, end=22, **trip):
    """Trips from the hour `start` up to the hour `end`."""
    return [{"at": minute, **trip} for minute in range(round(start * 60), round(end * 60), headway)]


def feed(trips, zone="UTC", /, **files):
    """The text of each file. A trip leaves `at` a minute of the day, and calls at a stop of `path` every 5 minutes."""
    trips = [{"route": "R", "direction": 0, "service": "all", "path": "ABC", **trip} for trip in trips]
    calls = [
        f"t{n},{clock(trip['at'] + 5 * i)},{clock(trip['at'] + 5 * i)},{stop},{i + 1}\n"
        for n, trip in enumerate(trips)
        for i, stop in enumerate(trip["path"])
    ]
    texts = {
        "agency": f"agency_name,agency_timezone\nBuses,{zone}\n",
        "stops": "stop_id,stop_name,stop_lat,stop_lon\n"
        + "".join(f"{stop},Stop {stop},50,{10 + n / 100}\n" for n, stop in enumerate("ABCDEF")),
        "trips": "trip_id,route_id,direction_id,service_id\n"
        + "".join(f"t{n},{t['route']},{t['direction']},{t['service']}\n" for n, t in enumerate(trips)),
        "stop_times": "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n" + "".join(calls),
        "calendar": WEEK + "all,1,1,1,1,1,1,1,20260101,20261231\n",
        **files,
    }
    return {name: text for name, text in texts.items() if text is not None}


def save(files, path, inside=""):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{inside}{name}.txt", text)
    return path


def taps(*groups):
    """Each group is (people, time, stop) and optionally more fields. Nobody is in two groups."""
    rows = [
        {"card": f"{n}-{person}", "time": time if "T" in time else f"{MONDAY}T{time}", "stop": stop, **dict(*more)}
        for n, (people, time, stop, *more) in enumerate(groups)
        for person in range(people)
    ]
    return pd.DataFrame(rows, columns=None if rows else ["card", "time", "stop"])
