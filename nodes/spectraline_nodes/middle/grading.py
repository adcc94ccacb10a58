"""From a model's columns of predictions to the items of a message."""

from spectraline_models.runtime.predictions import Labels, Numeric, Predictions
from spectraline_schemas.messages.batches import Batch
from spectraline_schemas.messages.items import Graded, GradedItem, Prediction, Status


def graded(batch: Batch, predictions: Predictions) -> Graded:
    by_target = [_rows(name, target) for name, target in predictions.targets.items()]
    statuses: list[Status] = predictions.status  # type: ignore[assignment]
    stream, model = batch.stream, batch.model
    items: list[GradedItem] = [
        {
            "stream": stream,
            "sequence": sequence,
            "sample_id": sample_id,
            "status": status,
            "grade": grade,
            "model": model,
            "t2": t2,
            "q": q,
            "borderline": borderline,
            "predictions": targets,
        }
        for sequence, sample_id, status, grade, t2, q, borderline, *targets in zip(
            batch.sequences,
            batch.sample_ids,
            statuses,
            predictions.grade,
            predictions.t2.tolist(),
            predictions.q.tolist(),
            predictions.borderline.tolist(),
            *by_target,
            strict=True,
        )
    ]
    return Graded.model_construct(items=items)  # Whoever hears it validates it.


def ungraded(batch: Batch) -> Graded:
    return Graded(
        items=[
            GradedItem(
                stream=batch.stream,
                sequence=sequence,
                sample_id=sample_id,
                status=batch.status,
                grade=None,
                model=batch.model,
            )
            for sequence, sample_id in zip(batch.sequences, batch.sample_ids, strict=True)
        ]
    )


def _rows(name: str, target: Numeric | Labels) -> list[Prediction]:
    if isinstance(target, Labels):
        return [
            {"target": name, "label": label or None, "confidence": confidence}
            for label, confidence in zip(target.label, target.confidence.tolist(), strict=True)
        ]
    return [
        {"target": name, "value": value, "low": low, "high": high}
        for value, low, high in zip(*(column.tolist() for column in target), strict=True)
    ]
