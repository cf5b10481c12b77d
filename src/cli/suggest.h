/* Guessing what a misspelt word was meant to be. */
#pragma once

/* Start with only `typed` set. */
typedef struct {
    const char *typed;
    int edits;
    char text[128]; /* "; did you mean 'graph'?", or empty while no candidate is near */
} tc_suggestion;

void tc_suggestion_consider(tc_suggestion *suggestion, const char *candidate);
