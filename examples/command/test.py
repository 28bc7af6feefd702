"""Writes and reads one etcd key through every node until Rift says stop, and keeps a history."""
import base64, http.client, itertools, json, os, sys, threading, time

history, lock, numbers = open(os.environ["RIFT_HISTORY"], "w"), threading.Lock(), itertools.count(1)
nodes = dict(zip(os.environ["RIFT_NODES"].split(","), os.environ["RIFT_ADDRESSES"].split(",")))
KEY = base64.b64encode(b"key").decode()


def call(node, path, timeout=0.3, **request):
    connection = http.client.HTTPConnection(nodes[node], timeout=timeout)
    connection.request("POST", "/v3/kv/" + path, json.dumps({"key": KEY, **request}))
    response = connection.getresponse()
    if response.status != 200:
        raise OSError(response.read())
    return json.load(response)


def record(**event):
    with lock:  # so that the order of the lines is that of the events
        print(json.dumps({"time": time.time_ns(), **event}), file=history, flush=True)


def client(node, f):
    while not os.path.exists(os.environ["RIFT_STOP"]):
        number = next(numbers)
        event = {"process": number, "node": node, "f": f, "value": number if f == "write" else None}
        record(type="invoke", **event)
        try:
            if f == "write":
                call(node, "put", value=base64.b64encode(b"%d" % number).decode())
            elif found := call(node, "range", serializable="--serializable" in sys.argv).get("kvs"):
                event["value"] = int(base64.b64decode(found[0]["value"]))
            record(type="ok", **event)
        except (OSError, http.client.HTTPException) as error:
            record(type="info" if f == "write" else "fail", error=str(error), **event)
        time.sleep(0.02)


threads = [threading.Thread(target=client, args=(node, f)) for node in nodes for f in ("read", "write")]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
for node in nodes:
    assert call(node, "range", timeout=10).get("kvs"), node + " has lost the key"
print("every node has the key")
