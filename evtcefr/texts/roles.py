"""The usual names of the columns that say whose a text is, and what it belongs to."""

USUAL_LEARNERS = (
    "learner_id", "learner", "student_id", "student", "participant_id", "participant", "pupil", "author",
)  # fmt: skip
USUAL_INSTRUMENTS = ("instrument", "questionnaire", "survey", "scale", "subscale")
