"""Direct a Panda3D buffer's output into textures that Panda3D does not own, such as an OpenXR swapchain's."""

from OpenGL import GL

from cosmopolis.render.graphics import Graphics

COLOR_FORMAT = int(GL.GL_SRGB8_ALPHA8)
DEPTH_FORMATS = tuple(
    map(int, (GL.GL_DEPTH24_STENCIL8, GL.GL_DEPTH_COMPONENT24, GL.GL_DEPTH_COMPONENT32F, GL.GL_DEPTH32F_STENCIL8))
)
"""The usable depth formats, in order of preference. 16 bits cannot separate a crossing from its road."""
_ATTACHMENTS = (GL.GL_COLOR_ATTACHMENT0, GL.GL_DEPTH_ATTACHMENT)


class EyeFramebuffer:
    """A buffer of `size` pixels whose attachments are replaced. `samples` is the count that the driver granted.

    With multisampling, the samples are resolved straight into the target textures. Without it, the textures are the
    attachments. The pixels are already sRGB-encoded and GL_FRAMEBUFFER_SRGB stays disabled, so nothing converts them.
    """

    def __init__(self, graphics: Graphics, size: tuple[int, int], samples: int, depth_format: int) -> None:
        self._graphics, self._rectangle = graphics, (0, 0, *size)
        self.buffer = graphics.open_buffer(size, 0)
        self._framebuffer = self._find_framebuffer_name()
        self._target_framebuffers: dict[tuple[int, int], int] = {}
        samples = min(samples, int(GL.glGetIntegerv(GL.GL_MAX_SAMPLES)))
        self._renderbuffers = GL.glGenRenderbuffers(2)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_STENCIL_ATTACHMENT, GL.GL_RENDERBUFFER, 0)
        formats = (COLOR_FORMAT, depth_format)  # A resolve requires the formats of its targets.
        for renderbuffer, attachment, pixel_format in zip(self._renderbuffers, _ATTACHMENTS, formats, strict=True):
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, renderbuffer)
            GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, pixel_format, *size)
            GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, attachment, GL.GL_RENDERBUFFER, renderbuffer)
        self.is_complete = GL.glCheckFramebufferStatus(GL.GL_FRAMEBUFFER) == GL.GL_FRAMEBUFFER_COMPLETE
        """False if the driver could not allocate the attachments."""
        self.samples = int(GL.glGetIntegerv(GL.GL_SAMPLES)) if self.is_complete else 0
        GL.glEnable(GL.GL_MULTISAMPLE)  # Panda3D disables it when it creates a buffer without samples.
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)

    def _find_framebuffer_name(self) -> int:
        """Return the OpenGL name of the buffer's framebuffer object, which Panda3D exposes only by binding it."""
        names: list[int] = []
        region = self.buffer.make_display_region()
        region.set_draw_callback(lambda _: names.append(int(GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING))))
        self._render_buffer()
        self.buffer.remove_display_region(region)
        return names[0]

    def _render_buffer(self) -> None:
        self.buffer.active = True
        self._graphics.render_frame()
        self.buffer.active = False

    def render_to_textures(self, color_texture: int, depth_texture: int = 0) -> None:
        """Render the buffer's regions into the textures with these OpenGL names. 0 discards the depth."""
        if not self.samples:
            _attach_textures(self._framebuffer, color_texture, depth_texture)
            self._render_buffer()
            return
        self._render_buffer()
        if (textures := (color_texture, depth_texture)) not in self._target_framebuffers:
            self._target_framebuffers[textures] = int(GL.glGenFramebuffers(1))
            _attach_textures(self._target_framebuffers[textures], *textures)
        mask = GL.GL_COLOR_BUFFER_BIT | (GL.GL_DEPTH_BUFFER_BIT if depth_texture else 0)
        # Panda3D caches the OpenGL state, so every change is reverted.
        GL.glPushAttrib(GL.GL_ENABLE_BIT)
        GL.glDisable(GL.GL_SCISSOR_TEST)
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self._framebuffer)
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, self._target_framebuffers[textures])
        GL.glBlitFramebuffer(*self._rectangle, *self._rectangle, mask, GL.GL_NEAREST)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
        GL.glPopAttrib()

    def close(self) -> None:
        """Free the video memory now. Otherwise it is freed with the context."""
        GL.glDeleteRenderbuffers(2, self._renderbuffers)
        for framebuffer in self._target_framebuffers.values():
            GL.glDeleteFramebuffers(1, [framebuffer])
        self._graphics.close_buffer(self.buffer)


def _attach_textures(framebuffer: int, *textures: int) -> None:
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer)
    for attachment, texture in zip(_ATTACHMENTS, textures, strict=True):
        if texture:
            GL.glFramebufferTexture2D(GL.GL_FRAMEBUFFER, attachment, GL.GL_TEXTURE_2D, texture, 0)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)


def create_texture(size: tuple[int, int], pixel_format: int) -> int:
    """Create an uninitialised texture like a swapchain's, and return its OpenGL name."""
    texture = int(GL.glGenTextures(1))
    GL.glPushAttrib(GL.GL_TEXTURE_BIT)
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
    GL.glTexStorage2D(GL.GL_TEXTURE_2D, 1, pixel_format, *size)
    GL.glPopAttrib()
    return texture
