"""As much of Schema Registry's HTTP API as confluent-kafka's serializers and the product use."""

import json
import re
import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext


class MockRegistry:
    """Set `failure` to a status and a body to have every request fail so. `login` is "user:password"."""

    def __init__(self, login=None, tls=None):
        self.failure, self.requests = None, []
        self._login, self._schemas, self._subjects = login, [], {}
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, answer = registry._answer(urlsplit(self.path).path, body, self.headers.get("Authorization"))
                self.send_response(status)
                self.end_headers()
                with suppress(ConnectionError):
                    self.wfile.write(json.dumps(answer).encode())

            do_GET = do_POST = respond

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"

    def register(self, subject, **schema):
        """Returns the id."""
        if schema not in self._schemas:
            self._schemas.append(schema)
        number = self._schemas.index(schema) + 1
        if number not in self._subjects.setdefault(subject, []):
            self._subjects[subject].append(number)
        return number

    def serializer(self, schema, references=(), kind="AVRO", serializer=AvroSerializer):
        """confluent-kafka's own, as a function from an event to a record's value."""
        client = SchemaRegistryClient({"url": self.url})
        serialize = serializer(
            schema_registry_client=client, schema_str=Schema(json.dumps(schema), kind, list(references))
        )
        return lambda event: serialize(event, SerializationContext("events", MessageField.VALUE))

    def _answer(self, path, body, authorization):
        self.requests.append(path)
        if self.failure:
            return self.failure
        if self._login and authorization != f"Basic {b64encode(self._login.encode()).decode()}":
            return 401, {"error_code": 401, "message": "Unauthorized"}
        if match := re.fullmatch(r"/schemas/ids/(\d+)", path):
            if 1 <= int(match[1]) <= len(self._schemas):
                return 200, self._schemas[int(match[1]) - 1]
            return 404, {"error_code": 40403, "message": "Schema not found"}
        if match := re.fullmatch(r"/subjects/([^/]+)/versions(?:/(\d+))?", path):
            subject = unquote(match[1])
            if body:
                return 200, {"id": self.register(subject, **json.loads(body))}
            for number in self._subjects.get(subject, [])[int(match[2]) - 1 :]:
                return 200, self._schemas[number - 1] | {"subject": subject, "version": int(match[2]), "id": number}
            return 404, {"error_code": 40401, "message": "Subject not found"}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
