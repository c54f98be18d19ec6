/* A table with text and times, as Arrow's C data interface has it: each user's daily total. Any
 * Arrow library can export these structs, and import the results. Here they are written out. */
#include <stdio.h>

#include <windrow/arrow_abi.h>
#include <windrow/windrow.h>

static void keep_schema(struct ArrowSchema* schema) { schema->release = NULL; }
static void keep_array(struct ArrowArray* array) { array->release = NULL; }

int main(void) {
    struct ArrowSchema ts = {.format = "tss:Europe/Berlin", .name = "ts", .release = keep_schema};
    struct ArrowSchema user = {.format = "u", .name = "user", .release = keep_schema};
    struct ArrowSchema paid = {.format = "g", .name = "paid", .release = keep_schema};
    struct ArrowSchema* fields[] = {&ts, &user, &paid};
    const struct ArrowSchema schema = {
        .format = "+s", .n_children = 3, .children = fields, .release = keep_schema};

    const int64_t seconds[] = {1936512000, 1936515600, 1936519200};
    const int32_t offsets[] = {0, 3, 6, 9};
    const double amounts[] = {1.5, 20, 2};
    const void* buffers[][3] = {{NULL, seconds}, {NULL, offsets, "annbobann"}, {NULL, amounts}};
    struct ArrowArray arrays[3];
    struct ArrowArray* columns[3];
    for (int i = 0; i < 3; ++i) {
        arrays[i] = (struct ArrowArray){
            .length = 3, .n_buffers = i == 1 ? 3 : 2, .buffers = buffers[i], .release = keep_array};
        columns[i] = &arrays[i];
    }
    const struct ArrowArray table = {.length = 3,
                                     .n_buffers = 1,
                                     .buffers = buffers[0],
                                     .n_children = 3,
                                     .children = columns,
                                     .release = keep_array};
    const struct ArrowArray* const batches[] = {&table};

    windrow_query query = WINDROW_QUERY_INIT;
    query.aggregates = "total = sum(paid)";
    query.window = WINDROW_BUCKET;
    query.every = "1d";
    query.time = "ts";
    query.by = "user";
    windrow_plan* plan = NULL;
    struct ArrowArray results; /* user, start, end and total */
    if (windrow_plan_create_arrow(&plan, &query, &schema) != WINDROW_OK ||
        windrow_compute_arrow(plan, batches, 1, &results, NULL) != WINDROW_OK) {
        fprintf(stderr, "%s\n", windrow_last_error());
        return 1;
    }

    const int64_t* const starts = results.children[0]->buffers[1];
    const char* const names = results.children[0]->buffers[2];
    const double* const totals = results.children[3]->buffers[1];
    for (int64_t row = 0; row < results.length; ++row) {
        printf("%.*s: %g\n", (int)(starts[row + 1] - starts[row]), names + starts[row],
               totals[row]);
    }
    const int right = results.length == 2 && totals[0] == 3.5 && totals[1] == 20;
    results.release(&results);
    windrow_plan_destroy(plan);
    return right ? 0 : 1;
}
