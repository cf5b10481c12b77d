/* Turns names into connections. Names are sorted rather than hashed, so no choice of them can make this slow. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "formats/onnx_model.h"

static int by_name(const void *a, const void *b) {
    return strcmp(((const tc_onnx_symbol *)a)->name, ((const tc_onnx_symbol *)b)->name);
}

/* A name may be defined twice in one way alone: as an input, and as that input's default. */
static bool merge(tc_onnx_symbol *into, const tc_onnx_symbol *other) {
    if (into->producer || other->producer || (into->is_input && other->is_input) ||
        (into->initializer.at && other->initializer.at))
        return false;
    into->is_input |= other->is_input;
    if (other->initializer.at) into->initializer = other->initializer;
    return true;
}

static tc_status sort_symbols(tc_onnx_body *body, tc_error *err) {
    tc_onnx_symbol *symbols = body->symbols;
    qsort(symbols, body->symbol_count, sizeof *symbols, by_name);
    int kept = 0;
    for (int i = 0; i < body->symbol_count; i++) {
        if (!kept || by_name(&symbols[kept - 1], &symbols[i])) {
            symbols[kept++] = symbols[i];
        } else if (!merge(&symbols[kept - 1], &symbols[i])) {
            return tc_fail(err, TIERCEL_BAD_MODEL, "'%s' is defined twice", symbols[i].name);
        }
    }
    body->symbol_count = kept;
    return TIERCEL_OK;
}

/* A name that is found in an outer body makes the node there wait for it, as for an input. */
static tc_status resolve_name(tc_onnx_model *model, const tc_onnx_body *body, tc_onnx_link *link, tc_error *err) {
    for (tc_onnx_node *holder = NULL; body; holder = body->owner, body = body->outer) {
        link->symbol =
            bsearch(&(tc_onnx_symbol){link->name}, body->symbols, body->symbol_count, sizeof *body->symbols, by_name);
        if (!link->symbol) continue;
        if (!holder) return TIERCEL_OK;
        tc_onnx_links *captures = &holder->captures;
        captures->at = tc_arena_grow(&model->scratch, captures->at, captures->count, &captures->capacity, sizeof *link);
        if (!captures->at) return tc_out_of_memory(err);
        captures->at[captures->count++] = *link;
        return TIERCEL_OK;
    }
    return tc_fail(err, TIERCEL_BAD_MODEL, "'%s' is not defined", link->name);
}

static tc_status resolve(tc_onnx_model *model, const tc_onnx_body *body, const tc_onnx_links *links, bool uses,
                         tc_error *err) {
    for (tc_onnx_link *link = links->at; link != TC_END(links->at, links->count); link++) {
        if (!link->name) continue;
        TC_TRY(resolve_name(model, body, link, err));
        link->symbol->used |= uses;
    }
    return TIERCEL_OK;
}

static const tc_onnx_symbol *need_of(const tc_onnx_node *node, int i) {
    return (i < node->inputs.count ? node->inputs.at[i] : node->captures.at[i - node->inputs.count]).symbol;
}

typedef struct {
    enum { UNSEEN, WAITING, PLACED } state;
    int next_input;
    const tc_onnx_node *consumer; /* the one that waits for it */
} visit;

/* It goes depth first, without recursion: the file decides how deep it gets. */
static tc_status order_nodes(tc_onnx_model *model, tc_onnx_body *body, tc_error *err) {
    visit *visits = TC_NEW(&model->scratch, visit, body->node_count);
    body->order = TC_NEW(&model->scratch, tc_onnx_node *, body->node_count);
    if (!visits || !body->order) return tc_out_of_memory(err);
    for (int root = 0, placed = 0; root < body->node_count; root++) {
        for (const tc_onnx_node *node = visits[root].state == UNSEEN ? &body->nodes[root] : NULL; node;) {
            visit *own = &visits[node - body->nodes];
            if (own->next_input == node->inputs.count + node->captures.count) {
                own->state = PLACED;
                body->order[placed++] = &body->nodes[node - body->nodes];
                node = own->consumer;
                continue;
            }
            own->state = WAITING;
            const tc_onnx_symbol *input = need_of(node, own->next_input++);
            const bool is_own = input && input >= body->symbols && input < body->symbols + body->symbol_count;
            visit *producer = is_own && input->producer ? &visits[input->producer - body->nodes] : NULL;
            if (!producer || producer->state == PLACED) continue;
            if (producer->state == WAITING)
                return tc_fail(err, TIERCEL_BAD_MODEL, "the graph has a cycle through '%s'", input->name);
            producer->consumer = node;
            node = input->producer;
        }
    }
    return TIERCEL_OK;
}

static tc_status link_body(tc_onnx_model *model, tc_onnx_body *body, tc_error *err) {
    TC_TRY(sort_symbols(body, err));
    TC_TRY(resolve(model, body, &body->inputs, false, err));
    TC_TRY_IN(resolve(model, body, &body->outputs, true, err), err, "outputs");
    for (const tc_onnx_node *node = body->nodes; node != TC_END(body->nodes, body->node_count); node++) {
        TC_TRY_IN(resolve(model, body, &node->inputs, true, err), err, "node '%s' (%s)", node->name, node->type);
        TC_TRY(resolve(model, body, &node->outputs, false, err));
        for (int i = 0; !node->is_call && i < TC_COUNT(node->bodies) && node->bodies[i]; i++)
            TC_TRY_IN(link_body(model, node->bodies[i], err), err, "node '%s' (%s)", node->name, node->type);
    }
    return order_nodes(model, body, err);
}

tc_status tc_onnx_link_names(tc_onnx_model *model, tc_error *err) {
    for (int i = 0; i < model->function_count; i++) TC_TRY(link_body(model, &model->functions[i], err));
    return link_body(model, &model->main, err);
}
