"""What a user can rely on, whatever the design of the scheduler.

    monitors      The eight guarantees. Begin here.
    history       The facts that they judge: only what can be seen from outside.
    memory        What is remembered of one task's history.
    remembering   How time and each fact change that.
    slots         When a schedule asks for a run, under each policy for clock changes.
    credit        How many prompts a task may still get.
    debt          Which slots it must still answer for.

Nothing here reads a scheduler's state or uses the rules, so a wrong rule can break a guarantee.
"""
