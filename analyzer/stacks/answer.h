// What a stack says to a question.
#pragma once

typedef enum { ANSWER_UNKNOWN, ANSWER_YES, ANSWER_NO } Answer;
