"""What the Python agents share: a billing system, the calls to make, and the way to a Collector."""

from itertools import count

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

# A duplicate, a failure and a clean call.
CALLS = [{"order": order, "api_key": "hunter2"} for order in ["twice", "twice", "fails", "once"]]

numbers = count(1)


def create_invoice(order: str, api_key: str) -> dict[str, str]:
    """Bills an order."""
    if order == "fails":
        raise TimeoutError("billing did not answer")
    return {"id": f"inv-{next(numbers)}", "note": "only in the result"}


def start_tracing() -> trace.Tracer:
    """Spans go where the OTEL_* variables say, at the latest when the process ends."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return trace.get_tracer("job")
