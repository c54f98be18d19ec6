/* A scheduling policy of your own, as a library: the newest ready task goes first.
 *
 *     STARPU_SCHED_LIB=./own_policy.so windrow sweep reduce -a sum --policies newest,windrow
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <starpu.h>

struct stack {
    pthread_mutex_t mutex;
    struct starpu_task_list tasks;
};

static void create(unsigned context) {
    struct stack* stack = malloc(sizeof *stack);
    pthread_mutex_init(&stack->mutex, NULL);
    starpu_task_list_init(&stack->tasks);
    starpu_sched_ctx_set_policy_data(context, stack);
}

static void destroy(unsigned context) {
    struct stack* stack = starpu_sched_ctx_get_policy_data(context);
    pthread_mutex_destroy(&stack->mutex);
    free(stack);
}

/* StarPU calls this when a task's dependencies are met. */
static int push(struct starpu_task* task) {
    struct stack* stack = starpu_sched_ctx_get_policy_data(task->sched_ctx);
    starpu_push_task_end(task);
    pthread_mutex_lock(&stack->mutex);
    starpu_task_list_push_front(&stack->tasks, task);
    pthread_mutex_unlock(&stack->mutex);
    return 0;
}

/* An idle worker calls this again and again. Not every worker can run every task: parsing, for
 * one, needs a core. */
static struct starpu_task* pop(unsigned context) {
    struct stack* stack = starpu_sched_ctx_get_policy_data(context);
    const unsigned worker = starpu_worker_get_id_check();
    pthread_mutex_lock(&stack->mutex);
    struct starpu_task* task = starpu_task_list_begin(&stack->tasks);
    while (task != NULL && !starpu_worker_can_execute_task_first_impl(worker, task, NULL)) {
        task = starpu_task_list_next(task);
    }
    if (task != NULL) {
        starpu_task_list_erase(&stack->tasks, task);
    }
    pthread_mutex_unlock(&stack->mutex);
    return task;
}

static struct starpu_sched_policy newest = {
    .init_sched = create,
    .deinit_sched = destroy,
    .push_task = push,
    .pop_task = pop,
    .policy_name = "newest",
    .policy_description = "the newest ready task goes first",
    .worker_type = STARPU_WORKER_LIST,
};

/* windrow looks for the first of these. StarPU 1.4 looks for both in any program. */
struct starpu_sched_policy** starpu_get_sched_lib_policies(void) {
    static struct starpu_sched_policy* list[] = {&newest, NULL};
    return list;
}

struct starpu_sched_policy* starpu_get_sched_lib_policy(const char* name) {
    return strcmp(name, newest.policy_name) == 0 ? &newest : NULL;
}
