"""Event reconstruction for heavy-ion experiments, as a chain of tasks."""

from recochain.lazy import lazy_exports

__version__ = "0.1.0"

_EXPORTS = {
    "Accumulator": "task",
    "BoostToTarget": "generators.boost",
    "CentralityClassifier": "classes.task",
    "Chain": "chain",
    "Chunk": "chunk",
    "Coalescence": "generators.coalescence",
    "Collection": "collection",
    "ConfigurationError": "errors",
    "CorruptInput": "errors",
    "Event": "event",
    "EventTask": "task",
    "Filter": "task",
    "GeneratorSource": "generators.source",
    "InputError": "errors",
    "Need": "schema",
    "OutputError": "errors",
    "QmdSource": "generators.qmd.source",
    "Reader": "io.reader",
    "RecochainError": "errors",
    "RootSource": "io.root_source",
    "Schema": "schema",
    "Source": "source",
    "Spelling": "io.reader",
    "Summary": "engine.summary",
    "Task": "task",
    "TaskError": "errors",
    "UrqmdSource": "generators.cascade",
    "centrality_classes": "classes.analysis",
    "convert": "generators.convert",
    "demo": "demonstration",
    "describe_tasks": "plugins",
    "evaluate": "models.evaluation",
    "inspect": "inspection",
    "load_chain": "plugins",
    "load_results": "io.output.finished",
    "merge": "merging.merge",
    "parameter": "parameters",
    "reads": "task",
    "writes": "task",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
