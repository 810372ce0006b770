/* A minimal OpenXR runtime for Windows, with one simulated headset and two controllers.

   It checks the WGL handles, the 64-bit handles and the call order that the application uses. A test sets the inputs
   and reads the outputs through the named file mapping SharedState; stand_in_runtime.py has the same layout. */

#define XR_USE_PLATFORM_WIN32
#define XR_USE_GRAPHICS_API_OPENGL
#define XR_NO_PROTOTYPES
#include <windows.h>
#include <unknwn.h>
#include <GL/gl.h>
#include <math.h>
#include <openxr/openxr.h>
#include <openxr/openxr_loader_negotiation.h>
#include <openxr/openxr_platform.h>
#include <stdio.h>
#include <string.h>

#define EYE_SIZE 128
#define PERIOD_NS 20000000
#define SRGB8_ALPHA8 0x8C43
/* Runtime time is offset from the performance counter, so an application that does not convert it is detected. */
#define CLOCK_OFFSET_NS 5000000000000LL
/* Handles need all 64 bits, so one that was truncated to a C int is detected. */
#define HANDLE_BASE 0x7A5A00000000ULL
#define MAKE_HANDLE(index) ((void *)(HANDLE_BASE + (index)))
#define CHECK_HANDLE(handle) if (((uint64_t)(handle) & ~0xFFFFULL) != HANDLE_BASE) return XR_ERROR_HANDLE_INVALID
#define LENGTH(array) (sizeof(array) / sizeof *(array))
/* The first half of OpenXR's two-call idiom. */
#define RETURN_COUNT_IF_ASKED(length) *count = (length); if (!capacity) return XR_SUCCESS

typedef struct {
    float heading_degrees, stick_y;
    uint32_t trigger, submitted_frame_count;
    uint8_t pixels[EYE_SIZE][2 * EYE_SIZE][3]; /* The last submitted image, bottom row first. */
} SharedState;

static SharedState *shared;
static XrSessionState pending_states[32];
static unsigned queued_count, polled_count, path_count;
static char paths[256][XR_MAX_PATH_LENGTH];
static GLuint texture;
static XrTime display_time;
static BOOL is_frame_begun;

static int64_t get_counter_frequency(void) {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    return frequency.QuadPart;
}

static XrTime get_time(void) {
    LARGE_INTEGER counter;
    QueryPerformanceCounter(&counter);
    return CLOCK_OFFSET_NS + (XrTime)(counter.QuadPart * (1e9L / get_counter_frequency()));
}

static void queue_state(XrSessionState state) { pending_states[queued_count++ % LENGTH(pending_states)] = state; }

static XrResult accept_handle(void *handle) {
    CHECK_HANDLE(handle);
    return XR_SUCCESS;
}

static XrResult create_handle(void *parent, const void *info, void **handle) {
    static unsigned handle_count;
    CHECK_HANDLE(parent);
    *handle = MAKE_HANDLE(100 + handle_count++);
    return XR_SUCCESS;
}

static XrResult xrEnumerateInstanceExtensionProperties(
    const char *layer, uint32_t capacity, uint32_t *count, XrExtensionProperties *properties) {
    static const char *names[] = {"XR_KHR_opengl_enable", "XR_KHR_win32_convert_performance_counter_time"};
    RETURN_COUNT_IF_ASKED(LENGTH(names));
    for (unsigned index = 0; index < LENGTH(names); index++) {
        strcpy(properties[index].extensionName, names[index]);
        properties[index].extensionVersion = 1;
    }
    return XR_SUCCESS;
}

static XrResult xrCreateInstance(const XrInstanceCreateInfo *info, XrInstance *instance) {
    HANDLE mapping = OpenFileMappingA(FILE_MAP_WRITE, FALSE, "cosmopolis_stand_in_runtime");
    shared = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, sizeof *shared);
    *instance = MAKE_HANDLE(1);
    return shared ? XR_SUCCESS : XR_ERROR_INITIALIZATION_FAILED;
}

static XrResult xrGetInstanceProperties(XrInstance instance, XrInstanceProperties *properties) {
    strcpy(properties->runtimeName, "Stand-in runtime");
    properties->runtimeVersion = XR_MAKE_VERSION(1, 0, 0);
    return XR_SUCCESS;
}

static XrResult xrGetSystem(XrInstance instance, const XrSystemGetInfo *info, XrSystemId *system) {
    *system = (XrSystemId)MAKE_HANDLE(2);
    return XR_SUCCESS;
}

static XrResult xrGetSystemProperties(XrInstance instance, XrSystemId system, XrSystemProperties *properties) {
    CHECK_HANDLE(system);
    strcpy(properties->systemName, "Stand-in headset");
    properties->graphicsProperties = (XrSystemGraphicsProperties){4096, 4096, XR_MIN_COMPOSITION_LAYERS_SUPPORTED};
    properties->trackingProperties = (XrSystemTrackingProperties){XR_TRUE, XR_TRUE};
    return XR_SUCCESS;
}

static XrResult xrEnumerateViewConfigurationViews(XrInstance instance, XrSystemId system, XrViewConfigurationType type,
                                                  uint32_t capacity, uint32_t *count, XrViewConfigurationView *views) {
    RETURN_COUNT_IF_ASKED(2);
    views[0] = views[1] =
        (XrViewConfigurationView){XR_TYPE_VIEW_CONFIGURATION_VIEW, NULL, EYE_SIZE, EYE_SIZE, EYE_SIZE, EYE_SIZE, 1, 1};
    return XR_SUCCESS;
}

static XrResult xrGetOpenGLGraphicsRequirementsKHR(
    XrInstance instance, XrSystemId system, XrGraphicsRequirementsOpenGLKHR *requirements) {
    requirements->minApiVersionSupported = XR_MAKE_VERSION(3, 3, 0);
    requirements->maxApiVersionSupported = XR_MAKE_VERSION(4, 6, 0);
    return XR_SUCCESS;
}

static XrResult xrCreateSession(XrInstance instance, const XrSessionCreateInfo *info, XrSession *session) {
    const XrGraphicsBindingOpenGLWin32KHR *binding = info->next;
    if (binding->type != XR_TYPE_GRAPHICS_BINDING_OPENGL_WIN32_KHR || !binding->hGLRC ||
        binding->hDC != wglGetCurrentDC() || binding->hGLRC != wglGetCurrentContext())
        return XR_ERROR_GRAPHICS_DEVICE_INVALID;
    *session = MAKE_HANDLE(3);
    queue_state(XR_SESSION_STATE_IDLE);
    queue_state(XR_SESSION_STATE_READY);
    return XR_SUCCESS;
}

static XrResult xrBeginSession(XrSession session, const XrSessionBeginInfo *info) {
    queue_state(XR_SESSION_STATE_SYNCHRONIZED);
    queue_state(XR_SESSION_STATE_VISIBLE);
    queue_state(XR_SESSION_STATE_FOCUSED);
    return accept_handle(session);
}

static XrResult xrRequestExitSession(XrSession session) {
    queue_state(XR_SESSION_STATE_STOPPING);
    return accept_handle(session);
}

static XrResult xrPollEvent(XrInstance instance, XrEventDataBuffer *event) {
    if (polled_count == queued_count) return XR_EVENT_UNAVAILABLE;
    XrSessionState state = pending_states[polled_count++ % LENGTH(pending_states)];
    *(XrEventDataSessionStateChanged *)event =
        (XrEventDataSessionStateChanged){XR_TYPE_EVENT_DATA_SESSION_STATE_CHANGED, NULL, MAKE_HANDLE(3), state, get_time()};
    return XR_SUCCESS;
}

static XrResult xrEnumerateReferenceSpaces(
    XrSession session, uint32_t capacity, uint32_t *count, XrReferenceSpaceType *types) {
    RETURN_COUNT_IF_ASKED(2);
    types[0] = XR_REFERENCE_SPACE_TYPE_LOCAL;
    types[1] = XR_REFERENCE_SPACE_TYPE_STAGE;
    return XR_SUCCESS;
}

static XrResult xrEnumerateSwapchainFormats(XrSession session, uint32_t capacity, uint32_t *count, int64_t *formats) {
    RETURN_COUNT_IF_ASKED(1);
    formats[0] = SRGB8_ALPHA8;
    return XR_SUCCESS;
}

static XrResult xrCreateSwapchain(XrSession session, const XrSwapchainCreateInfo *info, XrSwapchain *swapchain) {
    if (info->width != 2 * EYE_SIZE || info->height != EYE_SIZE) return XR_ERROR_SIZE_INSUFFICIENT;
    glPushAttrib(GL_TEXTURE_BIT);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexImage2D(GL_TEXTURE_2D, 0, info->format, info->width, info->height, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    glPopAttrib();
    return create_handle(session, info, (void **)swapchain);
}

static XrResult xrEnumerateSwapchainImages(
    XrSwapchain swapchain, uint32_t capacity, uint32_t *count, XrSwapchainImageOpenGLKHR *images) {
    RETURN_COUNT_IF_ASKED(1);
    images[0].image = texture;
    return XR_SUCCESS;
}

static XrResult xrAcquireSwapchainImage(XrSwapchain swapchain, const void *info, uint32_t *index) {
    *index = 0;
    return accept_handle(swapchain);
}

static XrResult xrWaitFrame(XrSession session, const void *info, XrFrameState *state) {
    while (get_time() < display_time) Sleep(1);
    state->predictedDisplayTime = display_time = (get_time() / PERIOD_NS + 1) * PERIOD_NS;
    state->predictedDisplayPeriod = PERIOD_NS;
    state->shouldRender = XR_TRUE;
    return accept_handle(session);
}

static XrResult xrBeginFrame(XrSession session, const void *info) {
    is_frame_begun = TRUE;
    return accept_handle(session);
}

static XrResult xrLocateViews(XrSession session, const XrViewLocateInfo *info, XrViewState *state, uint32_t capacity,
                              uint32_t *count, XrView *views) {
    CHECK_HANDLE(info->space);
    RETURN_COUNT_IF_ASKED(2);
    float yaw = -shared->heading_degrees * M_PI / 180;
    state->viewStateFlags = XR_VIEW_STATE_ORIENTATION_VALID_BIT | XR_VIEW_STATE_POSITION_VALID_BIT |
                            XR_VIEW_STATE_ORIENTATION_TRACKED_BIT | XR_VIEW_STATE_POSITION_TRACKED_BIT;
    for (int eye = 0; eye < 2; eye++) {
        float offset = eye ? 0.032f : -0.032f;
        views[eye].pose = (XrPosef){{0, sinf(yaw / 2), 0, cosf(yaw / 2)}, {offset * cosf(yaw), 1.6f, -offset * sinf(yaw)}};
        views[eye].fov = (XrFovf){-0.75f, 0.75f, 0.75f, -0.75f};
    }
    return XR_SUCCESS;
}

static XrResult xrEndFrame(XrSession session, const XrFrameEndInfo *info) {
    if (!is_frame_begun) return XR_ERROR_CALL_ORDER_INVALID;
    if (info->displayTime != display_time) return XR_ERROR_TIME_INVALID;
    is_frame_begun = FALSE;
    if (info->layerCount) {
        glPushAttrib(GL_TEXTURE_BIT);
        glBindTexture(GL_TEXTURE_2D, texture);
        glGetTexImage(GL_TEXTURE_2D, 0, GL_RGB, GL_UNSIGNED_BYTE, shared->pixels);
        glPopAttrib();
        shared->submitted_frame_count++;
    }
    return accept_handle(session);
}

static XrResult xrConvertTimeToWin32PerformanceCounterKHR(XrInstance instance, XrTime time, LARGE_INTEGER *counter) {
    counter->QuadPart = (time - CLOCK_OFFSET_NS) * (get_counter_frequency() / 1e9L);
    return accept_handle(instance);
}

static XrResult xrStringToPath(XrInstance instance, const char *text, XrPath *path) {
    unsigned index = 0;
    while (index < path_count && strcmp(paths[index], text)) index++;
    if (index == LENGTH(paths)) return XR_ERROR_PATH_COUNT_EXCEEDED;
    if (index == path_count) strcpy(paths[path_count++], text);
    *path = HANDLE_BASE + index;
    return XR_SUCCESS;
}

static XrResult xrPathToString(XrInstance instance, XrPath path, uint32_t capacity, uint32_t *count, char *text) {
    CHECK_HANDLE(path);
    RETURN_COUNT_IF_ASKED(strlen(paths[path - HANDLE_BASE]) + 1);
    strcpy(text, paths[path - HANDLE_BASE]);
    return XR_SUCCESS;
}

static XrResult xrGetCurrentInteractionProfile(XrSession session, XrPath hand, XrInteractionProfileState *state) {
    return xrStringToPath(NULL, "/interaction_profiles/oculus/touch_controller", &state->interactionProfile);
}

static XrResult xrGetActionStateBoolean(XrSession session, const XrActionStateGetInfo *info, XrActionStateBoolean *state) {
    state->isActive = XR_TRUE;
    state->currentState = shared->trigger;
    return accept_handle(info->action);
}

static XrResult xrGetActionStateVector2f(
    XrSession session, const XrActionStateGetInfo *info, XrActionStateVector2f *state) {
    state->isActive = XR_TRUE;
    state->currentState = (XrVector2f){0, shared->stick_y};
    return accept_handle(info->action);
}

static XrResult xrGetInstanceProcAddr(XrInstance instance, const char *name, PFN_xrVoidFunction *function) {
#define OWN(function) {#function, function}
#define ACCEPT(function) {#function, accept_handle}
#define CREATE(function) {#function, create_handle}
    static const struct { const char *name; void *address; } functions[] = {
        OWN(xrGetInstanceProcAddr), OWN(xrEnumerateInstanceExtensionProperties), OWN(xrCreateInstance),
        OWN(xrGetInstanceProperties), OWN(xrGetSystem), OWN(xrGetSystemProperties),
        OWN(xrEnumerateViewConfigurationViews), OWN(xrGetOpenGLGraphicsRequirementsKHR), OWN(xrCreateSession),
        OWN(xrBeginSession), OWN(xrRequestExitSession), OWN(xrPollEvent), OWN(xrEnumerateReferenceSpaces),
        OWN(xrEnumerateSwapchainFormats), OWN(xrCreateSwapchain), OWN(xrEnumerateSwapchainImages),
        OWN(xrAcquireSwapchainImage), OWN(xrWaitFrame), OWN(xrBeginFrame), OWN(xrLocateViews), OWN(xrEndFrame),
        OWN(xrConvertTimeToWin32PerformanceCounterKHR), OWN(xrStringToPath), OWN(xrPathToString),
        OWN(xrGetCurrentInteractionProfile), OWN(xrGetActionStateBoolean), OWN(xrGetActionStateVector2f),
        CREATE(xrCreateReferenceSpace), CREATE(xrCreateActionSet), CREATE(xrCreateAction),
        ACCEPT(xrSuggestInteractionProfileBindings), ACCEPT(xrAttachSessionActionSets), ACCEPT(xrSyncActions),
        ACCEPT(xrWaitSwapchainImage), ACCEPT(xrReleaseSwapchainImage), ACCEPT(xrEndSession), ACCEPT(xrDestroySpace),
        ACCEPT(xrDestroySwapchain), ACCEPT(xrDestroySession), ACCEPT(xrDestroyInstance),
    };
    *function = NULL;
    for (unsigned index = 0; index < LENGTH(functions); index++)
        if (!strcmp(functions[index].name, name)) *function = functions[index].address;
    return *function ? XR_SUCCESS : XR_ERROR_FUNCTION_UNSUPPORTED;
}

__declspec(dllexport) XrResult xrNegotiateLoaderRuntimeInterface(
    const XrNegotiateLoaderInfo *loader, XrNegotiateRuntimeRequest *request) {
    request->runtimeInterfaceVersion = XR_CURRENT_LOADER_RUNTIME_VERSION;
    request->runtimeApiVersion = XR_CURRENT_API_VERSION;
    request->getInstanceProcAddr = xrGetInstanceProcAddr;
    return XR_SUCCESS;
}
