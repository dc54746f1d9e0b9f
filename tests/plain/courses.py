"""Short ways to give networks one lesson, outside a run."""

import numpy as np

from tutee.compiled.streams import LessonStream, substream
from tutee.model.learning import learn
from tutee.model.lessons import Course, Method
from tutee.model.network import copy_networks
from tutee.model.teaching import lesson_in_answers, lesson_of, shuffle_signals


def per_agent(values):
    return np.array(values, np.float64, ndmin=1)


def taught(pupils, course):
    pupils = copy_networks(pupils)
    return pupils, learn(pupils, [course])


def teach(pupils, teachers, stimuli, teacher_of, culture, key):
    """The pupils after a lesson from `teacher_of[pupil]`, and the steps that they took."""
    lesson = lesson_of(teachers, stimuli, teacher_of.reshape(-1, 1, 1), culture)
    if culture.shuffled:
        lesson = shuffle_signals(lesson, substream(key, LessonStream.SHUFFLED_SIGNALS))
    pace = per_agent(culture.cycles), per_agent(culture.rate), culture.cycle == "pass"
    method = Method(*pace, culture.error == "squared", key, culture.noise, culture.noise_size)
    return taught(pupils, Course(lesson, method))


def learn_answers(agents, stimuli, answers, learning, key):
    """The agents after a lesson in `answers[step, output]`, and the steps that they took."""
    lesson = lesson_in_answers(stimuli, answers[:, :, None], np.zeros((agents.agents, 1, 1), int))
    pace = per_agent(learning.cycles), per_agent(learning.rate), True
    return taught(agents, Course(lesson, Method(*pace, learning.error == "squared", key)))
