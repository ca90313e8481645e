"""What a coder of EVT is shown beside the definitions. The examples are model-written."""

EXAMPLES = {
    "ATTAINMENT_VALUE": (
        "Becoming a skilled writer means a great deal to me.",
        "Chemistry is no part of how I see myself.",
    ),
    "COST": (
        "Preparing for the seminar eats up my weekends.",
        "The proofs in this course leave me frustrated.",
    ),
    "EXPECTANCY": (
        "I am sure that I can pass the oral exam.",
        "Fractions are harder for me than for the rest of my class.",
    ),
    "INTRINSIC_VALUE": (
        "I lose track of time when I am programming.",
        "If it were up to me, I would never open a history book again.",
    ),
    "OTHER": (
        "I can turn to my classmates when I am stuck.",
        "I enjoy being the centre of attention.",
        "My aim is to score higher than the other students.",
    ),
    "UTILITY_VALUE": (
        "Statistics will come in handy in my profession.",
        "I will never need geometry outside school.",
    ),
}
RULES = (
    "A construct concerns a task: a subject, job, skill, activity or tool that the person learns, performs "
    "or uses. Liking, worry or tiredness that concerns people, oneself or life in general is OTHER.",
    "A reversed item has the construct that it denies: boredom and dislike are intrinsic value.",
    "Stress, frustration or shame that the task causes is cost. Mere dislike is intrinsic value.",
    "“It is hard for me” is expectancy, and “it takes too much effort” is cost. Effort that the person puts "
    "in is OTHER.",
    "“I can” is expectancy only if it tells of the person's ability, in a task or in general. Support, "
    "permission, a teacher's clarity and health are OTHER.",
    "“Important” is attainment value if the task matters to the person in itself, and utility value if it "
    "matters for something else. Achievement goals, and what others find important, are OTHER.",
    "A reason (“Because…”, “For…”) has the construct of what it names. Pressure, guilt and rewards are "
    "OTHER.",
    "Read an item with its stem: after “How confident are you that you can…”, any task is expectancy.",
)
