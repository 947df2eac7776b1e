import Prelude hiding ((+), (*))
import qualified Prelude

infixl 6 +
infixl 7 *

class Num a where
  (+), (*) :: a -> a -> a
  fromInt :: Int -> a

instance Num Int where
  (+) = (Prelude.+)
  (*) = (Prelude.*)
  fromInt = id

data Dual a = Dual a a

instance Num a => Num (Dual a) where
  Dual a b + Dual c d = Dual (a + c) (b + d)
  Dual a b * Dual c d = Dual (a * c) (a * d + b * c)
  fromInt n = Dual (fromInt n) (fromInt 0)

cubic x = x * x * x + fromInt 2 * x

-- >>> cubic
-- :: Num a => a -> a
-- >>> cubic (Dual 3 1)
-- Dual 33 29 :: Dual Int
-- >>> cubic (Dual (Dual 3 1) (Dual 1 0))
-- Dual (Dual 33 29) (Dual 29 18) :: Dual (Dual Int)
