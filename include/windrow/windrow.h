/* windrow: rolling, tumbling and whole-column statistics as StarPU tasks.
 *
 * Make a plan from a query. Then run it on arrays, tensors or Arrow (windrow_compute), on a stream
 * of batches (windrow_stream_create), on StarPU handles (windrow_submit, or windrow_series_submit
 * for one chunk after another), or as one task that you insert yourself (windrow_task_create). All
 * give the same bits.
 *
 * Every function may be called from any thread. None prints or exits, or heeds or changes the
 * thread's floating-point environment or locale. This header is C99, and does not need StarPU's. */
#ifndef WINDROW_WINDROW_H
#define WINDROW_WINDROW_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WINDROW_API __attribute__((visibility("default")))

struct ArrowArray; /* <windrow/arrow_abi.h> defines these two, as Arrow's own headers do */
struct ArrowSchema;
struct _starpu_data_state; /* NOLINT: a starpu_data_handle_t points to one */
struct starpu_codelet;
struct starpu_data_descr;
struct starpu_sched_policy;

/* ---- Errors ---- */

typedef enum windrow_status {
    WINDROW_OK = 0,
    WINDROW_INVALID = 1,    /* a bad query or argument, or a call from the wrong place */
    WINDROW_BAD_HANDLE = 2, /* a StarPU handle that cannot be used; nothing was submitted */
    WINDROW_BAD_DATA = 3,
    WINDROW_OVERFLOW = 4, /* an integer result does not fit in 64 bits */
    WINDROW_NO_MEMORY = 5,
    WINDROW_SYSTEM = 6,               /* no such device, or StarPU or a kernel failed */
    WINDROW_CANCELLED = 7,            /* by a stream's sink, or the options' `cancel` */
    WINDROW_NO_ROOM = 8,              /* there are more result rows than the results can take */
    WINDROW_STATUS_LIMIT = 0x7fffffff /* later releases may add values */
} windrow_status;

/* Says why this thread's latest failed call failed. Valid until the next one fails. */
WINDROW_API const char* windrow_last_error(void);

WINDROW_API const char* windrow_version(void);

/* ---- Queries and plans ---- */

typedef enum windrow_type {
    WINDROW_I32 = 1,
    WINDROW_U32 = 2,
    WINDROW_I64 = 3,
    WINDROW_U64 = 4,
    WINDROW_F32 = 5,
    WINDROW_F64 = 6,
    WINDROW_TEXT = 7, /* these two only in plans that are made from an Arrow schema */
    WINDROW_TIME = 8,
    WINDROW_TYPE_LIMIT = 0x7fffffff /* later releases may add values */
} windrow_type;

typedef enum windrow_window {
    WINDROW_WHOLE = 0,   /* one result for the whole column */
    WINDROW_ROLLING = 1, /* one for every `step` rows */
    WINDROW_BUCKET = 2   /* tumbling or hopping windows that start `step` rows apart */
} windrow_window;

typedef enum windrow_anchor {
    WINDROW_TRAILING = 0,
    WINDROW_CENTER = 1,
    WINDROW_FORWARD = 2
} windrow_anchor;

typedef enum windrow_closed {
    WINDROW_CLOSED_DEFAULT = 0, /* right for a rolling window, and left for buckets */
    WINDROW_CLOSED_LEFT = 1,
    WINDROW_CLOSED_BOTH = 2,
    WINDROW_CLOSED_NEITHER = 3,
    WINDROW_CLOSED_RIGHT = 4
} windrow_closed;

#define WINDROW_EXPANDING INT64_MAX /* as a width */
#define WINDROW_DEFAULT (-1)

/* An operator of your own; <windrow/operator.hpp> makes one. */
typedef struct windrow_operator windrow_operator;

/* Start from WINDROW_QUERY_INIT. Later releases add members at the end; `size` tells them which
 * ones a caller knows. Members mean what the command's options of the same names do. */
typedef struct windrow_query {
    size_t size;
    const char* aggregates; /* such as "mean,std", or definitions: "vol=std(x) over 20" */
    windrow_window window;
    windrow_anchor anchor;
    windrow_closed closed;
    int precise;
    int64_t width;     /* default for buckets: `step` */
    int64_t step;      /* default: 1 for a rolling window, and `width` for buckets */
    int64_t min_count; /* default: the width of a rolling window that does not expand, else 1 */
    int64_t ddof;      /* default: 1 */
    const windrow_operator* const* operators; /* that `aggregates` may name */
    size_t operator_count;

    /* Inputs with a role, by name. In a list of names, "\," is a comma. */
    const char* by;        /* keys, such as "site,sensor" */
    const char* time;      /* of type WINDROW_I64, counted from 1970 in UTC */
    const char* time_unit; /* "s", "ms", "us" or "ns", the default outside Arrow */
    const char* tz;

    /* Durations, such as "5min". */
    const char* duration; /* in place of `width` */
    const char* every;    /* in place of a bucket's `step` */
    const char* gap;      /* makes the buckets sessions */
    const char* offset;
    const char* lateness; /* of a stream or a series; elsewhere rows may come in any order */
    int fill;
    int drop_late;

    /* Definitions such as "r=a*b/c+d", with semicolons between them. */
    const char* expressions; /* more values */
    const char* then;        /* more results */
    /* The inputs that are aggregated, such as "a,b". Default: all that are not a key or the time,
     * or none if there are expressions. */
    const char* columns;

    const char* definitions; /* more results, after those of `aggregates`, which may then be NULL */
    const char* widths;      /* of a rolling window, such as "5,20,1h", in place of `width` */
    const char* where;       /* an expression that input rows must meet */
    const char* having;      /* and one that result rows must */
    const char* along;       /* a position, in place of `time`; durations are then plain numbers */
    const char* expire;      /* a duration: a key without a row for longer begins anew */

    /* For windrow_plan_create_at: those of the other table, if they differ. */
    const char* at_by;
    const char* at_time; /* or its position, with `along` */
    const char* at_time_unit;
} windrow_query;

#define WINDROW_QUERY_INIT                                                                       \
    {                                                                                            \
        sizeof(windrow_query), NULL, WINDROW_WHOLE, WINDROW_TRAILING, WINDROW_CLOSED_DEFAULT, 0, \
            WINDROW_DEFAULT, WINDROW_DEFAULT, WINDROW_DEFAULT, WINDROW_DEFAULT, NULL, 0, NULL,   \
            NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL,  \
            NULL, NULL, NULL, NULL, NULL, NULL, NULL                                             \
    }

/* A column that goes into a plan or comes out of it. No two inputs may have one name. This struct
 * and the others that are passed in arrays never grow: a query says what role an input plays, by
 * name. */
typedef struct windrow_field {
    const char* name; /* for an input, NULL means "value", or "c1", "c2", ... */
    windrow_type type;
} windrow_field;

typedef struct windrow_plan windrow_plan;

/* A plan copies what it needs, never changes, and does not need StarPU to run yet. It may be
 * destroyed while work that was started from it goes on. */
WINDROW_API windrow_status windrow_plan_create(windrow_plan** plan, const windrow_query* query,
                                               const windrow_field* inputs, size_t input_count);
/* For rolling windows at the times of another table's rows, as the command's --at. The plan's
 * inputs are `inputs` and then `at`, and it gives a result for each row of `at`. It runs on arrays
 * (windrow_compute_at), tensors of one axis and handles (windrow_submit). */
WINDROW_API windrow_status windrow_plan_create_at(windrow_plan** plan, const windrow_query* query,
                                                  const windrow_field* inputs, size_t input_count,
                                                  const windrow_field* at, size_t at_count);
WINDROW_API void windrow_plan_destroy(windrow_plan* plan);

/* The plan's columns, which live as long as it does. `count` may be NULL. Results are named
 * <input>_<aggregate>, come input by input, then those of expressions, then `then`, and are all 64
 * bits wide. With keys or a time, some come before them: the keys, and a bucket's "start" and
 * "end"; or for a rolling window with a step, `where` or `having`, the number of the input "row".
 * Members that later releases add to a query may bring other results; this list always tells. */
WINDROW_API const windrow_field* windrow_plan_inputs(const windrow_plan* plan, size_t* count);
WINDROW_API const windrow_field* windrow_plan_results(const windrow_plan* plan, size_t* count);
/* How many of the results come first to say what window a row is of. */
WINDROW_API size_t windrow_plan_labels(const windrow_plan* plan);

/* How many rows to provide in each result, for `input_rows` rows, of the other table if there is
 * one. With keys or a time, fewer may be written. -1 for bad arguments, and where only the data can
 * tell, as with `fill`. */
WINDROW_API int64_t windrow_plan_result_rows(const windrow_plan* plan, int64_t input_rows);

/* ---- Where and how tasks run ---- */

typedef enum windrow_device {
    WINDROW_DEVICE_AUTO = 0, /* any worker of a running StarPU; the cores if windrow starts it */
    WINDROW_DEVICE_CPU = 1,
    WINDROW_DEVICE_CUDA = 2,
    WINDROW_DEVICE_ALL = 3 /* cores and GPUs; fails without a GPU */
} windrow_device;

/* How a job has ended, for the tasks that follow it. */
typedef struct windrow_outcome {
    int64_t status;      /* a windrow_status */
    int64_t result_rows; /* as windrow_job_result_rows */
} windrow_outcome;

/* Start from WINDROW_OPTIONS_INIT. Wherever options are taken, NULL means the defaults. */
typedef struct windrow_options {
    size_t size;
    windrow_device device;
    int priority;           /* of every task */
    int64_t sched_ctx;      /* a scheduling context; default: the calling thread's */
    int64_t partition_rows; /* rows per task, for rows in host memory; default: chosen */
    /* Jobs only: called once when the results are complete, unless the call that submits them
     * fails. It may run on a worker or in that call, so it must not block. */
    void (*callback)(void* user, windrow_status status, const char* message);
    void* user;
    int64_t memory; /* bytes that a query may hold; default: three quarters of the machine's */
    /* Arrays and tensors only: the length of the results; default: windrow_plan_result_rows */
    int64_t result_rows;
    /* Jobs only: NULL, or a variable or vector handle of the size of a windrow_outcome. The job
     * writes it last, even if it fails. Tasks that you submit later wait for that. */
    struct _starpu_data_state* outcome;
    /* Not for jobs: NULL, or a flag that another thread or a signal handler may set, and must then
     * leave set. The call or stream ends with WINDROW_CANCELLED once its running tasks have. */
    const volatile int* cancel;
    int64_t lazy; /* sessions only: if not 0, the first call that needs StarPU starts it */
} windrow_options;

#define WINDROW_OPTIONS_INIT                                                                     \
    {                                                                                            \
        sizeof(windrow_options), WINDROW_DEVICE_AUTO, 0, WINDROW_DEFAULT, WINDROW_DEFAULT, NULL, \
            NULL, WINDROW_DEFAULT, WINDROW_DEFAULT, NULL, NULL, 0                                \
    }

/* The scheduling policy named "windrow", which is the default when windrow starts StarPU. To have
 * it in a StarPU of your own, for your tasks too, set it as starpu_conf's `sched_policy` or as a
 * context's STARPU_SCHED_CTX_POLICY_STRUCT. */
WINDROW_API struct starpu_sched_policy* windrow_sched_policy(void);

/* ---- Arrays ----
 *
 * `valid` is NULL, or has a byte for each row: zero for missing. NaN is missing too. A missing
 * result is NaN, or 0 in an integer column.
 *
 * If StarPU is running, these calls use it and leave it alone. If not, they start it and stop it
 * again; a session keeps it for many calls. A program that uses StarPU itself must call
 * starpu_init first. A small windrow_compute may do without it. They block, so they refuse to run
 * inside a task or a task's callback. */

typedef struct windrow_input {
    const void* values;
    const uint8_t* valid;
} windrow_input;

typedef struct windrow_output {
    void* values;
    uint8_t* valid;
} windrow_output;

/* Takes an element of `inputs` and of `results` for each of the plan's. No result may overlap
 * another array. `result_rows` may be NULL; it gets the number of rows written, or after
 * WINDROW_NO_ROOM the number that there must be room for. */
WINDROW_API windrow_status windrow_compute(const windrow_plan* plan, const windrow_input* inputs,
                                           int64_t rows, const windrow_output* results,
                                           int64_t* result_rows, const windrow_options* options);

/* The same, where the inputs of another table have `at_rows` rows. */
WINDROW_API windrow_status windrow_compute_at(const windrow_plan* plan, const windrow_input* inputs,
                                              int64_t rows, int64_t at_rows,
                                              const windrow_output* results, int64_t* result_rows,
                                              const windrow_options* options);

typedef struct windrow_session windrow_session;

/* Keeps StarPU running, and asleep between calls. Does nothing if your program has started it.
 * Whichever session, stream or call starts StarPU decides by its device whether it has GPUs. A
 * later one that asks for a GPU waits for the calls in flight and restarts it, unless a stream is
 * unfinished. Handles need a StarPU that your program has started.
 *
 * A session also keeps the buffers of its calls for later ones, up to an eighth of its `memory`.
 *
 * A session goes on in both processes after a fork. But if a stream is unfinished then, or the
 * StarPU is your own, the child's calls fail with WINDROW_INVALID. */
WINDROW_API windrow_status windrow_session_create(windrow_session** session,
                                                  const windrow_options* options);
WINDROW_API void windrow_session_destroy(windrow_session* session);

/* ---- Tensors ----
 *
 * Arrays of any shape, on the host or a GPU. Rows lie along the last axis, and each position on the
 * other axes is a series with windows of its own. To aggregate along another axis, list it last. */

/* Strides are in bytes, one for each axis, and may be 0 or negative. NULL means C order. */
typedef struct windrow_tensor {
    const void* values;
    const int64_t* strides;
    const uint8_t* valid;
    const int64_t* valid_strides;
} windrow_tensor;

/* What all tensors of a call share. Start from WINDROW_LAYOUT_INIT. */
typedef struct windrow_layout {
    size_t size;
    size_t axes;
    const int64_t* shape;
    /* The CUDA device that has the inputs and results; default: the host. There, tensors must be in
     * C order, with under 2^32 rows and series. */
    int64_t gpu;
    void* stream; /* a cudaStream_t whose work must end first; NULL is the legacy default stream */
    int64_t at_rows; /* the length of another table's inputs, if the plan has one */
} windrow_layout;

#define WINDROW_LAYOUT_INIT \
    { sizeof(windrow_layout), 0, NULL, WINDROW_DEFAULT, NULL, WINDROW_DEFAULT }

/* As windrow_compute. Results are in C order, with the inputs' shape but for the last axis. Several
 * series need a plan without labels or filters. It returns when the results are complete. */
WINDROW_API windrow_status windrow_compute_tensors(
    const windrow_plan* plan, const windrow_tensor* inputs, const windrow_layout* layout,
    const windrow_output* results, int64_t* result_rows, const windrow_options* options);

/* ---- Streams ---- */

typedef struct windrow_stream windrow_stream;

/* Gets result rows `first` to `first + rows - 1`, in order, from within push, flush or finish. The
 * arrays are valid until it returns. Any value but 0 cancels the stream. */
typedef int (*windrow_sink)(void* user, int64_t first, int64_t rows, const windrow_input* results);

WINDROW_API windrow_status windrow_stream_create(windrow_stream** stream, const windrow_plan* plan,
                                                 windrow_sink sink, void* user,
                                                 const windrow_options* options);
/* Copies the rows. Blocks while too much is in flight, so a slow sink slows the producer. */
WINDROW_API windrow_status windrow_stream_push(windrow_stream* stream, const windrow_input* inputs,
                                               int64_t rows);
/* Delivers every window that is complete. Without this, results come a partition at a time. */
WINDROW_API windrow_status windrow_stream_flush(windrow_stream* stream);
/* Promises that no row will come with a time before `watermark`, and flushes: so a quiet stream can
 * answer, and its keys expire. It counts the plan's ticks, of which a second has so many. */
WINDROW_API windrow_status windrow_stream_advance(windrow_stream* stream, int64_t watermark);
WINDROW_API int64_t windrow_plan_ticks_per_second(const windrow_plan* plan);
/* Ends the series and delivers the rest. After an error, all four return that error again. */
WINDROW_API windrow_status windrow_stream_finish(windrow_stream* stream);
/* How many rows `drop_late` has dropped so far. */
WINDROW_API int64_t windrow_stream_late_rows(const windrow_stream* stream);
/* Waits for the stream's tasks, so neither its sink nor a task or callback may call this. */
WINDROW_API void windrow_stream_destroy(windrow_stream* stream);

/* ---- Arrow arrays ----
 *
 * Tables with text and times cross as struct arrays of Arrow's C data interface. A plan that is
 * made from a schema takes only those, and any other plan takes none. windrow neither releases nor
 * keeps what you pass. You release what it gives, whenever and in whichever thread you like. */

/* `table` is a struct of the inputs. Those of a format that windrow cannot read are left out,
 * unless the query names one. */
WINDROW_API windrow_status windrow_plan_create_arrow(windrow_plan** plan,
                                                     const windrow_query* query,
                                                     const struct ArrowSchema* table);
/* A struct of the plan's results. */
WINDROW_API windrow_status windrow_plan_result_schema(const windrow_plan* plan,
                                                      struct ArrowSchema* schema);

/* As windrow_compute, over all `batches` as one table. The library sizes the results. */
WINDROW_API windrow_status windrow_compute_arrow(const windrow_plan* plan,
                                                 const struct ArrowArray* const* batches,
                                                 size_t batch_count, struct ArrowArray* results,
                                                 const windrow_options* options);

/* Those two with another table, as windrow_plan_create_at. */
WINDROW_API windrow_status windrow_plan_create_arrow_at(windrow_plan** plan,
                                                        const windrow_query* query,
                                                        const struct ArrowSchema* table,
                                                        const struct ArrowSchema* at);
WINDROW_API windrow_status windrow_compute_arrow_at(const windrow_plan* plan,
                                                    const struct ArrowArray* const* batches,
                                                    size_t batch_count,
                                                    const struct ArrowArray* const* at,
                                                    size_t at_count, struct ArrowArray* results,
                                                    const windrow_options* options);

/* As a windrow_sink. It may move `results` away; if not, they are released when it returns. */
typedef int (*windrow_arrow_sink)(void* user, int64_t first, struct ArrowArray* results);

WINDROW_API windrow_status windrow_stream_create_arrow(windrow_stream** stream,
                                                       const windrow_plan* plan,
                                                       windrow_arrow_sink sink, void* user,
                                                       const windrow_options* options);
WINDROW_API windrow_status windrow_stream_push_arrow(windrow_stream* stream,
                                                     const struct ArrowArray* batch);

/* ---- StarPU handles ---- */

/* A column as `count` consecutive vector handles of any lengths. `valid` is NULL, or as many
 * vectors of bytes, of the same lengths.
 *
 * For windrow_submit without keys, a time or `then`, a column may be a panel instead: one matrix
 * handle, with `ny` series of `nx` rows that start `ld` elements apart. Its validity and its
 * results are then matrices of `ny` lines too. */
typedef struct windrow_handles {
    struct _starpu_data_state* const* values;
    struct _starpu_data_state* const* valid;
    size_t count;
} windrow_handles;

typedef struct windrow_job windrow_job;

/* Submits tasks that read `inputs` and write `results`, and returns without waiting. They are
 * ordered with yours by StarPU's data dependencies. If it returns an error, nothing was submitted.
 * Later errors go to the callback and to the job; `job` may be NULL.
 *
 * A query with keys, a time or `then` acquires all the handles, on a GPU if an input is there and
 * otherwise on the host, and has tasks that submit further ones. Its results are filled from the
 * start, as far as windrow_job_result_rows says, and the rest are missing. So is any result that an
 * overflow has spoilt. */
WINDROW_API windrow_status windrow_submit(const windrow_plan* plan, const windrow_handles* inputs,
                                          const windrow_handles* results,
                                          const windrow_options* options, windrow_job** job);
/* Waits for this job's tasks and its callback, and for nothing else. */
WINDROW_API windrow_status windrow_job_wait(const windrow_job* job);
WINDROW_API int windrow_job_is_done(const windrow_job* job);
/* As the `result_rows` of windrow_compute; -1 until the job is done. */
WINDROW_API int64_t windrow_job_result_rows(const windrow_job* job);
/* Does not wait. */
WINDROW_API void windrow_job_destroy(windrow_job* job);

/* ---- A series that goes on from job to job ----
 *
 * Each job brings the next rows, and gives the windows that they complete, with the bits of one
 * long column. The series keeps what later windows need in handles of its own, on the device that
 * has the rows, so your later tasks may overwrite the inputs. Calls on one series must not overlap,
 * but a job's callback may make the next.
 *
 * With keys, a time or `then`, rows go through the host, and `lateness` counts from the rows of
 * earlier jobs. Results that find no room wait for the next job. If the `last` one leaves any, it
 * reports WINDROW_NO_ROOM, and another `last` one without rows gives them. */
typedef struct windrow_series windrow_series;

WINDROW_API windrow_status windrow_series_create(windrow_series** series, const windrow_plan* plan);
/* How many result rows the next job gives for `input_rows` more rows. -1 for bad arguments, if the
 * series has ended, and with keys, a time or `then`, where only the job can tell. */
WINDROW_API int64_t windrow_series_result_rows(const windrow_series* series, int64_t input_rows,
                                               int last);
/* As windrow_submit. Results are filled from the start, and the rest of longer ones is missing.
 * `last` ends the series, and so completes all windows. Inputs may have no chunks, and so may
 * results that get no rows. If it returns an error, the series has not changed. */
WINDROW_API windrow_status windrow_series_submit(windrow_series* series,
                                                 const windrow_handles* inputs,
                                                 const windrow_handles* results, int last,
                                                 const windrow_options* options, windrow_job** job);
/* Does not wait. Call it before starpu_shutdown. */
WINDROW_API void windrow_series_destroy(windrow_series* series);

/* ---- One task, inserted by you ----
 *
 *     starpu_task_insert(task->codelet, STARPU_DATA_MODE_ARRAY, task->buffers, task->buffer_count,
 *                        STARPU_CL_ARGS_NFREE, task->arguments, task->arguments_size, 0);
 *
 * The buffers are your handles and some that the kernels need. Insert it as often as you like. */
typedef struct windrow_task {
    struct starpu_codelet* codelet;
    void* arguments;
    size_t arguments_size;
    struct starpu_data_descr* buffers;
    int buffer_count;
} windrow_task;

/* For a plan without keys, a time or `then` that aggregates one column or expression. Each input
 * comes in up to eight chunks, and results in one chunk each. */
WINDROW_API windrow_status windrow_task_create(windrow_task** task, const windrow_plan* plan,
                                               const windrow_handles* inputs,
                                               const windrow_handles* results);
/* Waits for the insertions so far, and says whether a kernel failed or the last one overflowed. */
WINDROW_API windrow_status windrow_task_wait(const windrow_task* task);
/* Waits for them too. Call it before starpu_shutdown, and not from a task or callback. */
WINDROW_API void windrow_task_destroy(windrow_task* task);

#ifdef __cplusplus
}
#endif

#endif
