"""What the model and the reviewer return, and what the searches collect."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator
from typing_extensions import TypedDict

from common.search import Passage


class Search(TypedDict):
    question: str
    query: str


class Finding(Search):
    passages: list[Passage]
    gap_if_unanswered: str


class Conclusion(TypedDict):
    question: str
    claim: str
    source: str


class Plan(BaseModel):
    searches: list[Search]


class Analysis(BaseModel):
    conclusions: list[Conclusion]
    further_searches: list[Search] = Field(description="A new query for each question with thin evidence")


class Review(BaseModel):
    needs_person: bool
    why: str


class EditorDecision(BaseModel):
    action: Literal["approve", "edit", "send_back"]
    text: str = Field(
        default="", description="For edit, the whole new report; for send_back, what to look into"
    )

    @model_validator(mode="after")
    def _changes_need_text(self) -> Self:
        if self.action != "approve" and not self.text.strip():
            raise ValueError(f"{self.action} needs a text")
        return self
