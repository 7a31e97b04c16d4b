"""Lists the activities that the starter models know: those of DCASE 2018 Task 5."""

ABSENCE = "absence"
ACTIVITIES = (
    ABSENCE,
    "cooking",
    "dishwashing",
    "eating",
    "other",
    "social_activity",
    "vacuum_cleaner",
    "watching_tv",
    "working",
)
