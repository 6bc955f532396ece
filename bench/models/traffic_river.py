"""Times River's SNARIMAX as bench_traffic times Freshet: a forecast and an update per hourly value."""

import json
import math
import random
import time

from river import time_series

HOURS = 20_000


def main() -> None:
    noise = random.Random(1)
    values = [1000 - 500 * math.cos(hour * math.tau / 24) + noise.gauss(0, 20) for hour in range(HOURS)]
    model = time_series.SNARIMAX(p=4, d=0, q=0, m=24, sp=2)
    started = time.process_time()
    for value in values:
        model.forecast(1)
        model.learn_one(value)
    us_per_event = 1e6 * (time.process_time() - started) / HOURS
    print(
        json.dumps(
            {"bench": "traffic.learn", "method": "River SNARIMAX", "us_per_event": round(us_per_event, 2)}
        )
    )


if __name__ == "__main__":
    main()
