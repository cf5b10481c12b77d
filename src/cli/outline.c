#include "cli/outline.h"

#include "cli/console.h"

static bool holds_objects(json_t *value) { return json_is_object(json_array_get(value, 0)); }

static void print_inline(json_t *value) {
    const char *key, *separator = "";
    size_t index;
    json_t *item;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        json_object_foreach(value, key, item) {
            fputs(separator, stdout);
            tc_console_write(stdout, key);
            fputs(": ", stdout);
            print_inline(item);
            separator = ", ";
        }
        break;
    case JSON_ARRAY:
        putchar('[');
        json_array_foreach(value, index, item) {
            if (index) fputs(", ", stdout);
            print_inline(item);
        }
        putchar(']');
        break;
    case JSON_STRING: tc_console_write(stdout, json_string_value(value)); break;
    case JSON_INTEGER: printf("%" JSON_INTEGER_FORMAT, json_integer_value(value)); break;
    case JSON_REAL: printf("%g", json_real_value(value)); break;
    case JSON_TRUE: fputs("yes", stdout); break;
    case JSON_FALSE: fputs("no", stdout); break;
    case JSON_NULL: fputs("none", stdout); break;
    }
}

static void print_members(json_t *object, int indent) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        printf("%*s", indent, "");
        tc_console_write(stdout, key);
        if (json_is_object(value)) {
            puts(":");
            print_members(value, indent + 2);
        } else if (holds_objects(value)) {
            puts(":");
            for (size_t i = 0; i < json_array_size(value); i++) {
                printf("%*s- ", indent + 2, "");
                print_inline(json_array_get(value, i));
                putchar('\n');
            }
        } else {
            fputs(": ", stdout);
            print_inline(value);
            putchar('\n');
        }
    }
}

void tc_outline_print(json_t *object) { print_members(object, 0); }
