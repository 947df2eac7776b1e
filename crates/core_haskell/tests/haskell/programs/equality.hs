import Prelude hiding ((==), (/=))
import qualified Prelude

class Eq a where
  infix 4 ==, /=
  (==), (/=) :: a -> a -> Bool
  x /= y = not (x == y)

instance Eq Int where
  (==) = (Prelude.==)

instance Eq a => Eq [a] where
  [] == [] = True
  (x : xs) == (y : ys) = x == y && xs == ys
  _ == _ = False

elem _ [] = False
elem x (y : ys) = x == y || elem x ys

-- >>> elem
-- :: Eq a => a -> [a] -> Bool
-- >>> elem [2] [[1], [2]]
-- True :: Bool
-- >>> \x -> [[x]] /= []
-- :: Eq a => a -> Bool
-- >>> 1 + 1 /= 2
-- False :: Bool
-- >>> elem True []
-- rejected
