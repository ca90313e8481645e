"""The usual names of the columns that say whose a text is, and what it belongs to. The likeliest is first."""

USUAL_LEARNERS = ("learner", "student", "participant", "pupil", "candidate", "writer", "author")
"""Such a column may hold names or ids."""
USUAL_IDS = (
    *(f"{person}_{end}" for end in ("id", "number", "no", "code") for person in USUAL_LEARNERS),
    "user_id", "id_number", "sis_id", "username", "email", "email_address",
)  # fmt: skip
USUAL_NAMES = (*(f"{person}_name" for person in USUAL_LEARNERS), "full_name", "name")
USUAL_FIRST_NAMES = ("first_name", "given_name", "forename", "first_names", "given_names")
USUAL_SURNAMES = ("surname", "last_name", "family_name")
USUAL_CLASSES = ("class_id", "class", "class_name", "classroom", "section", "teacher", "school_id", "school")
USUAL_GROUPS = ("group", "group_id", "condition", "cohort", *USUAL_CLASSES)
USUAL_PROMPTS = ("prompt_id", "prompt", "topic_id", "topic", "task_id", "prompt_name", "essay_prompt")
USUAL_DATES = ("date", "submitted", "submitted_at", "submission_date", "timestamp", "datetime", "created_at")
USUAL_WAVES = ("wave", "time_point", "occasion", "term", "semester", "phase", "time")
USUAL_INSTRUMENTS = ("instrument", "questionnaire", "survey", "instrument_name", "instrument_id")
USUAL_SCALES = ("scale", "subscale", "dimension", "factor")
USUAL_SUBSCALES = ("subscale", *USUAL_SCALES)
"""The narrowest set of items. Beside a subscale, "scale" is the whole instrument."""
USUAL_INTENDED = ("intended", "intended_construct", "intended_label")
