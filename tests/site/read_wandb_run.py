#!/usr/bin/env python3
"""Prints an offline run's file as JSON. It needs the Python that has wandb."""

import json
import sys

from wandb.proto.wandb_internal_pb2 import Record
from wandb.sdk.internal.datastore import DataStore


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


run = {"history": [], "summary": {}, "config": {}, "axes": {}, "finished": False}
store = DataStore()
store.open_for_scan(sys.argv[1])
while data := store.scan_data():
    record = Record.FromString(data)
    match record.WhichOneof("record_type"):
        case "run":
            run |= {"id": record.run.run_id, "name": record.run.display_name, "group": record.run.run_group}
            run["config"] |= values(record.run.config.update)
        case "config":
            run["config"] |= values(record.config.update)
        case "history":
            run["history"].append(values(record.history.item))
        case "summary":
            run["summary"] |= values(record.summary.update)
        case "metric":
            run["axes"][record.metric.glob_name or record.metric.name] = record.metric.step_metric
        case "exit":
            run["finished"] = True
json.dump(run, sys.stdout)
