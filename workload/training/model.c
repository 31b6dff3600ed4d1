/* Model presets, and the counting of parameters and FLOPs. docs/training.md gives the sources. */
#include "workload/training/model.h"

#define PARAMETERS_MAX 1e14
#define DEFAULT_HEAD_WIDTH 128

static const char *const preset_names[] = {"llama3-8b", "llama3-70b", "gpt3-175b", "mixtral-8x7b",
                                           NULL};

/* Layers, hidden, ffn, heads, kv_heads, vocabulary, sequence, experts, top_k. */
static const struct model presets[] = {
    {0, 32, 4096, 14336, 32, 8, 128256, 8192, 1, 1, MLP_GATED, EMBEDDINGS_SEPARATE},
    {1, 80, 8192, 28672, 64, 8, 128256, 8192, 1, 1, MLP_GATED, EMBEDDINGS_SEPARATE},
    {2, 96, 12288, 49152, 96, 96, 50257, 2048, 1, 1, MLP_PLAIN, EMBEDDINGS_TIED},
    {3, 32, 4096, 14336, 32, 8, 32000, 4096, 8, 2, MLP_GATED, EMBEDDINGS_SEPARATE},
};

static const char *const mlp_words[] = {"plain", "gated", NULL};
static const char *const embedding_words[] = {"separate", "tied", NULL};

#define FIELD(member) offsetof(struct model, member)

const struct key model_keys[] = {
    {"preset", KEY_CHOICE, FIELD(preset), .words = preset_names,
     .help = "a published model's shape, which other keys override"},
    {"layers", KEY_COUNT, FIELD(layers), .min = 1, .max = 1e4, .help = "transformer layers"},
    {"hidden", KEY_COUNT, FIELD(hidden), .min = 1, .max = 1e6,
     .help = "the numbers that stand for a token between layers"},
    {"ffn", KEY_COUNT, FIELD(ffn), .min = 1, .max = 1e7,
     .help = "the inner width of the MLP, or of one expert; by default 4 times hidden"},
    {"heads", KEY_COUNT, FIELD(heads), .min = 1, .max = 1e6,
     .help = "attention heads; by default hidden over 128"},
    {"kv_heads", KEY_COUNT, FIELD(kv_heads), .min = 1, .max = 1e6,
     .help = "heads for keys and values; by default as many as heads"},
    {"vocabulary", KEY_COUNT, FIELD(vocabulary), .max = 1e7,
     .help = "rows of the embedding and of the output head; by default it has neither"},
    {"sequence", KEY_COUNT, FIELD(sequence), .min = 1, .max = 1e9,
     .help = "tokens that attend to each other; by default 8192"},
    {"experts", KEY_COUNT, FIELD(experts), .min = 1, .max = 1024,
     .help = "MLPs in each layer; by default 1, a dense model"},
    {"top_k", KEY_COUNT, FIELD(top_k), .min = 1, .max = 1024,
     .help = "experts that each token visits; by default 2, or 1 in a dense model"},
    {"mlp", KEY_CHOICE, FIELD(mlp), .words = mlp_words,
     .help = "plain has two matrices, and is the default; gated has three"},
    {"embeddings", KEY_CHOICE, FIELD(embeddings), .words = embedding_words,
     .help = "whether the output head has weights of its own, as by default"},
    {0},
};

bool model_is_given(const struct model *model)
{
    for (const struct key *key = model_keys; key_exists(key); key++) {
        if (key_is_set(key, model)) {
            return true;
        }
    }
    return false;
}

static void fill(int64_t *field, int64_t value)
{
    if (*field == KEY_UNSET) {
        *field = value;
    }
}

static void fill_from(struct model *model, const struct model *source)
{
    fill(&model->layers, source->layers);
    fill(&model->hidden, source->hidden);
    fill(&model->ffn, source->ffn);
    fill(&model->heads, source->heads);
    fill(&model->kv_heads, MIN(source->kv_heads, model->heads));
    fill(&model->vocabulary, source->vocabulary);
    fill(&model->sequence, source->sequence);
    fill(&model->experts, source->experts);
    fill(&model->top_k, MIN(MAX(2, source->top_k), model->experts));
    model->mlp = model->mlp == KEY_UNSET ? source->mlp : model->mlp;
    model->embeddings = model->embeddings == KEY_UNSET ? source->embeddings : model->embeddings;
}

bool model_resolve(struct model *model, struct error *error)
{
    if (model->preset != KEY_UNSET) {
        fill_from(model, &presets[model->preset]);
    } else if (model->layers == KEY_UNSET || model->hidden == KEY_UNSET) {
        return FAIL_KEY(error, model->layers == KEY_UNSET ? "layers" : "hidden",
                        "missing; give layers and hidden, or a preset such as llama3-8b");
    } else {
        fill_from(model, &(struct model){.ffn = 4 * model->hidden,
                                         .heads = MAX(1, model->hidden / DEFAULT_HEAD_WIDTH),
                                         .kv_heads = INT64_MAX,
                                         .sequence = 8192,
                                         .experts = 1});
    }
    if (model->kv_heads > model->heads) {
        return FAIL_KEY(error, "kv_heads", "there are only %u heads; give at most that",
                        (uint32_t)model->heads);
    }
    if (model->top_k > model->experts) {
        return FAIL_KEY(error, "top_k", "is more than experts, which is %u; give at most that",
                        (uint32_t)model->experts);
    }
    return model_parameters(model) <= PARAMETERS_MAX ||
           FAIL(error, "the model has %.2g parameters, and the limit is %.0g; make it smaller",
                model_parameters(model), PARAMETERS_MAX);
}

const char *model_name(const struct model *model)
{
    return model->preset == KEY_UNSET ? NULL : preset_names[model->preset];
}

/* A weight costs a multiplication and an addition for each token that passes it. */
struct model_parts model_parts(const struct model *model, int64_t tokens)
{
    double hidden = (double)model->hidden;
    double table = (double)model->vocabulary * hidden;
    double projections = 2 * hidden * hidden * (1 + (double)model->kv_heads / (double)model->heads);
    double norms = 2 * hidden;
    double router = model->experts > 1 ? hidden * (double)model->experts : 0;
    double scores = 4 * hidden * (double)MIN(model->sequence, tokens);
    double expert = (model->mlp == MLP_GATED ? 3 : 2) * hidden * (double)model->ffn;
    return (struct model_parts){
        .embedding = {table, 0},
        .head = {table + hidden, 2 * table},
        .attention = {projections + norms + router, 2 * (projections + router) + scores},
        .mlp = {expert * (double)model->experts, 2 * expert * (double)model->top_k},
    };
}

double model_parameters(const struct model *model)
{
    struct model_parts parts = model_parts(model, 1);
    return (double)model->layers * (parts.attention.parameters + parts.mlp.parameters) +
           parts.head.parameters +
           (model->embeddings == EMBEDDINGS_TIED ? 0 : parts.embedding.parameters);
}
