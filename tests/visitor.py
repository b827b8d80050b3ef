"""A visitor with no browser, who speaks Streamlit's websocket protocol."""

import json
import random
from contextlib import contextmanager
from urllib.parse import urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

_SECONDS = 90


class Visitor:
    """Each method waits for the script to finish, and gives the messages that it sent."""

    def __init__(self, socket, page, query):
        self._socket, self._page, self._query = socket, page, urlencode(query)
        self._widgets, self._page_hash = {}, ""

    def load(self, fragment="", **widget):
        message = BackMsg()
        request = message.rerun_script
        request.page_name, request.query_string = self._page, self._query
        request.fragment_id, request.page_script_hash = fragment, self._page_hash
        if widget:
            request.widget_states.widgets.add(**widget)
        self._socket.send(message.SerializeToString())
        answer = []
        while not answer or not _is_last(answer[-1]):
            answer.append(ForwardMsg.FromString(self._socket.recv(_SECONDS)))
            self._page_hash = answer[-1].navigation.page_script_hash or self._page_hash
            for element in elements(answer[-1:]):
                widget_id = getattr(getattr(element, element.WhichOneof("type")), "id", "")
                self._widgets[widget_id] = answer[-1].delta.fragment_id
        return answer

    def slide(self, name, value):
        move = {"value": value, "dragging": True, "id": random.random()}
        return self._use(f"slider:{name}", json_value=json.dumps({"move": move}))

    def click(self, key):
        return self._use(key, trigger_value=True)

    def _use(self, key, **value):
        found = [widget_id for widget_id in self._widgets if f"-{key}" in widget_id][-1]
        return self.load(self._widgets[found], id=found, **value)


@contextmanager
def visit(server, page, base="", /, **query):
    address = f"ws://127.0.0.1:{server.port}{base}/_stcore/stream"
    with connect(address, subprotocols=["streamlit"], max_size=None, proxy=None) as socket:
        yield Visitor(socket, page, query)


def elements(messages):
    return [m.delta.new_element for m in messages if m.delta.HasField("new_element")]


def said(messages):
    """The sentences on the page."""
    return " ".join(e.html.body for e in elements(messages) if "<style>" not in e.html.body)


def charts(messages):
    """Each chart's label and figure."""
    mounted = [json.loads(e.bidi_component.json or "{}") for e in elements(messages)]
    return [(c["label"], c["figure"]) for m in mounted for c in m.get("charts", [])]


def errors(messages):
    return [e for e in elements(messages) if e.HasField("exception") or "role=" in e.html.body]


def _is_last(message):
    early = ForwardMsg.FINISHED_EARLY_FOR_RERUN
    return message.HasField("script_finished") and message.script_finished != early
