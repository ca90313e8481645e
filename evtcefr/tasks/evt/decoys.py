"""Items behind a stem or a code that says nothing of their construct, for a model to learn to read past."""

import numpy as np

_TOPICS = (
    "your maths lessons",
    "science",
    "this course",
    "your studies",
    "school",
    "the task you just did",
    "your job",
    "learning English",
    "reading",
    "the past semester",
    "using this app",
    "physical education",
)
_STEMS = (
    "Thinking about {topic}:",
    "Think about {topic}.",
    "Now some questions on {topic}.",
    "This part of the survey deals with {topic}.",
    "What are your thoughts on {topic}?",
    "How do you feel about {topic}?",
    "We would like to hear your views on {topic}.",
    "With regard to {topic}, do you agree or disagree?",
    "Students have said these things about {topic}. What about you?",
    "How much do you agree with these statements about {topic}",
    "Keep {topic} in mind as you answer.",
    "How far is this so for you?",
    "Give your first reaction, and do not skip any.",
    "Your answers stay confidential.",
    "Section B: About you.",
    "Which face shows what you think?",
    "From 1 (never true) to 7 (always true)",
    "Please indicate your level of agreement",
    "Does this sound like you or not",
    "Move the slider to the place that fits.",
    "Read each line and say what you think.",
    "Take your time and be truthful.",
    "Nobody at home or at school will find out what you wrote.",
    "Nearly finished. Here is the last set.",
    "Circle a number to show your position:",
    "How well does each of these match you at the moment?",
    "Over the last few weeks, how right is each of these for you?",
    "Here are some things that people say about themselves.",
    "Use the buttons below to respond",
    "The questions in this block refer to {topic}.",
    "Base your answers on {topic}.",
    "Next we ask about {topic}. Choose the reply that suits you.",
    "Your experience of {topic}:",
    "Recall {topic}, and then give your verdict on each point.",
    "It is important that you work on your own, and that you can concentrate.",
    "We are interested in what you really think, whether or not you like {topic}.",
    "If something is hard to understand, you can ask the person in the room for help.",
    "Decide whether it fits you well, partly or badly. Do your best, and do not worry about the time.",
    "Your help is very valuable for our research. If you are not sure, go with what comes closest.",
    "This will take about ten minutes, and has no effect on your grades.",
)
_CODES = ("{letters}{number}", "{letters}{number:02d}A", "{letters}-{number}", "{letters}", "V{number}")


def behind_noise(item: str, rng: np.random.Generator) -> str:
    if rng.random() < 0.8:
        return f"{rng.choice(_STEMS).format(topic=rng.choice(_TOPICS))} {item}"
    letters = "".join(rng.choice(list("ABCEFGIMPQSTUV"), rng.integers(2, 5)))
    return f"{rng.choice(_CODES).format(letters=letters, number=rng.integers(1, 40))} {item}"
