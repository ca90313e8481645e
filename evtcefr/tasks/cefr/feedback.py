"""What a student is told of the levels and the traits, in our own words."""

NEXT_STEPS = {
    "A1": (
        "Write a few linked sentences about your day, your family or a place that you know.",
        "Join ideas with words such as and, but and because.",
        "Show whether something happens now or happened before.",
    ),
    "A2": (
        "Write a text with a beginning, a middle and an end.",
        "Say what you think, and give a reason and an example.",
        "Keep common verb forms and everyday spellings right most of the time.",
    ),
    "B1": (
        "Develop each point in a paragraph of its own, and weigh it against another view.",
        "Mix short sentences with longer ones that use which, although or if.",
        "Choose exact words, and correct the mistakes that could mislead a reader.",
    ),
    "B2": (
        "Lead the reader through a complex subject, and make clear which points matter most.",
        "Use less common words and natural phrases, in a tone that suits your reader.",
        "Keep long sentences accurate, so that mistakes are rare.",
    ),
    "C1": (
        "Express fine shades of meaning, such as doubt, emphasis or irony.",
        "Shape the whole text so that it reads without effort.",
        "Stay accurate and natural in any style, on any subject.",
    ),
}
"""By a student's level, what the next one asks. It is the same for every text of that level."""

TRAIT_MEANINGS = {
    "cohesion": "how ideas are ordered and linked",
    "syntax": "how sentences are built",
    "vocabulary": "the range and choice of words",
    "phraseology": "words that go together naturally",
    "grammar": "word forms, tenses and agreement",
    "conventions": "spelling, capitals and punctuation",
}
