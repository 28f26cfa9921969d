"""A model on the loopback, with the APIs of Anthropic, OpenAI and Google. It answers a known prompt with a command."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SHELL_TOOLS = {"Bash", "bash", "exec", "exec_command", "run_commands", "run_shell_command", "shell", "shell_command"}
FILLERS = {"string": "as the user has asked", "boolean": False, "number": 30000, "integer": 30000, "array": []}
REPLY = "The mock is done."


def find_tool(request, names):
    """Its name and the schema of its arguments, however the API wraps them."""
    tools = request.get("tools") or [tool for item in request.get("input", []) for tool in item.get("tools", [])]
    for tool in tools:
        inner = tool.get("functionDeclarations") or tool.get("tools") or [tool.get("function", tool)]
        for declared in inner:
            if declared.get("name") in names:
                keys = ("input_schema", "parameters", "parametersJsonSchema")
                return declared["name"], next((declared[key] for key in keys if key in declared), None)
    return None


def arguments_for(schema, command):
    if schema is None:  # Codex's tool takes JavaScript.
        return f"await tools.exec_command({json.dumps({'cmd': command})})"
    arguments = {}
    for name, declared in schema["properties"].items():
        if name in ("command", "commands", "cmd"):
            arguments[name] = [command] if name == "commands" else command
        elif name in schema.get("required", []):
            arguments[name] = FILLERS[declared["type"].lower()]
    return arguments


def anthropic_events(call, number):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(call, number):
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": call[0], "input": call[1]}
    elif call:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": call[0], "arguments": json.dumps(call[1])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
    response = {"id": f"resp_{number}", "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]


def completions_events(call, number):
    delta = {"content": REPLY}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": None}]},
        chunk | {"choices": [last], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}},
        "[DONE]",
    ]


def gemini_events(call, _number):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": REPLY}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]


STREAMS = {
    "/messages": anthropic_events,
    "/responses": responses_events,
    "/chat/completions": completions_events,
    ":streamGenerateContent": gemini_events,
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_HEAD(self):
        self.answer(200, "text/plain", "")

    def do_GET(self):
        # 426 has Codex give up its WebSocket at once.
        self.answer(426 if self.headers["Upgrade"] else 404, "application/json", "{}")

    def do_POST(self):
        body = self.read_body().decode()
        path = self.path.partition("?")[0]
        stream = next((events for ending, events in STREAMS.items() if path.endswith(ending)), None)
        if stream is None:
            return self.answer(404, "application/json", "{}")
        text = ""
        for event in stream(*self.server.decide(body)):
            text += f"event: {event['type']}\n" if "type" in event else ""
            text += f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
        return self.answer(200, "text/event-stream", text)

    def read_body(self):
        if self.headers["Content-Length"]:
            return self.rfile.read(int(self.headers["Content-Length"]))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


class MockApi(ThreadingHTTPServer):
    """`tasks` maps a prompt to the command that answers it. `asked` then maps it to the request that it came in."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tasks = {}
        self.asked = {}
        self._answered = set()
        self._count = 0
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """An agent drops its connections as it ends."""

    def decide(self, body):
        """The tool call to make, if any, and a number for the answer's ids."""
        request = json.loads(body)
        tool = find_tool(request, SHELL_TOOLS)
        with self._lock:
            self._count += 1
            for prompt, command in self.tasks.items():
                if not (tool or request.get("tools")) or prompt not in body or prompt in self._answered:
                    continue
                self.asked[prompt] = body
                if tool:  # Gemini offers none that would need a permission which nobody can give.
                    self._answered.add(prompt)
                    return (tool[0], arguments_for(tool[1], command)), self._count
            # Cline goes on until the model calls this.
            last = find_tool(request, {"submit_and_exit"})
            return last and (last[0], arguments_for(last[1], "")), self._count
